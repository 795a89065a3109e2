// Tables that always fit the page's width.
#import "theme.typ": *

#let sizes = (8.8pt, 8.2pt, 7.6pt, 7pt)
#let padding = 0.45em
// Added where a right-aligned column would otherwise touch a left-aligned one.
#let gutter = 0.8em
#let max-stretch = 1.7
#let max-rows-kept-together = 16

// Each column's width in em, from all the wrapping there can be to none.
#let natural-widths(header, extents, gutters) = {
  let widest(texts, weight) = calc.max(0, ..texts.map(each => (
    measure(text(size: 10pt, weight: weight, each)).width / 10pt
  )))
  header.zip(extents, gutters).map(((title, column, extra)) => {
    let padded(width) = width + (2 * padding + extra).em + 0.1
    let narrowest = calc.max(widest(column.words, "regular"), widest(title.split(" "), "bold"))
    let body = calc.max(narrowest, widest(column.cells, "regular"))
    (
      min: padded(narrowest),
      short: padded(calc.max(narrowest, calc.min(body, 13))),
      body: padded(body),
      max: padded(calc.max(body, widest((title,), "bold"))),
    )
  })
}

// Headers wrap first, then the type shrinks, and only then do cells wrap, long ones first.
#let fit(widths, room) = {
  let total(kind) = widths.map(each => each.at(kind)).sum()
  let between(low, high, size) = {
    let share = (room / size - total(low)) / calc.max(total(high) - total(low), 0.001)
    widths.map(each => each.at(low) + calc.clamp(share, 0, 1) * (each.at(high) - each.at(low)))
  }
  let size = sizes.slice(0, 3).find(size => total("body") * size <= room)
  if size != none { return (size, between("body", "max", size)) }
  let size = sizes.slice(1).find(size => total("short") * size <= room)
  if size != none { return (size, between("short", "body", size)) }
  let size = calc.min(sizes.last(), room / total("min"))
  (size, between("min", "short", size))
}

#let show-table(item, extents, room, compact: false) = context {
  let gutters = range(item.header.len()).map(x => (
    if x > 0 and item.align.slice(x - 1, x + 1) == "rl" { gutter } else { 0em }
  ))
  let (size, widths) = fit(natural-widths(item.header, extents, gutters), room)
  let stretch = calc.min(max-stretch, room / (widths.sum() * size))
  let characters = item.rows.flatten().map(str.len).sum(default: 0)
  // The paper's tables stay whole for longer than the appendix's.
  let patience = if item.place == "paper" { 1.7 } else { 1 }
  let is-long = item.rows.len() > patience * max-rows-kept-together or characters > patience * 1500
  let sides = item.align.clusters().map(letter => if letter == "r" { right } else { left })
  block(breakable: is-long, above: 1.3em, below: 1.4em, width: 100%, {
    block(sticky: true, below: 0.6em, [#metadata(none)#label(item.anchor)#caption-of(item)])
    set text(size: size, hyphenate: false)
    set par(justify: false, leading: 0.42em)
    set table.cell(breakable: false)
    table(
      columns: widths.map(width => width * stretch * size),
      align: (x, y) => sides.at(x) + if y == 0 { bottom } else { top },
      inset: (x, _) => (left: padding + gutters.at(x), right: padding, y: if compact and item.rows.len() > 6 { 0.26em } else { 0.38em }),
      stroke: none,
      fill: (_, y) => if y > 0 and calc.even(y) { wash },
      table.header(
        table.hline(stroke: 0.7pt + ink),
        ..item.header.map(title => text(weight: "bold", title)),
        table.hline(stroke: 0.4pt + ink),
      ),
      ..item.rows.flatten().map(breakable),
      table.hline(stroke: 0.7pt + ink),
    )
  })
}
