// Page one, set in the largest type that keeps it on one page.
#import "theme.typ": *
#import "tables.typ": show-table

#let lead(item) = block(
  width: 100%, inset: (x: 0.9em, y: 0.65em), spacing: 0.6em,
  fill: pale-colour.at(item.status), stroke: (left: 2pt + strong-colour.at(item.status)),
  {
    let title = if item.verdict == "" { item.label } else { item.label + ": " + item.verdict }
    [#text(weight: "bold", fill: strong-colour.at(item.status), breakable(title + ".")) ]
    breakable(item.sentence)
  },
)

#let body(data, width) = {
  let summary = data.summary
  set par(leading: 0.5em)
  align(center, {
    set par(justify: false)
    block(below: 0.9em, text(size: 20pt, weight: "bold", fill: accent, breakable(data.title)))
    if data.author != "" { block(below: 0.7em, text(size: 1.15em, breakable(data.author))) }
    block(below: 1.3em, text(fill: muted, summary.date))
  })
  block(below: 1em, inset: (x: 1.2em))[
    #set par(spacing: 0.8em)
    *Abstract.* #summary.abstract.map(breakable).join(parbreak())
  ]
  summary.leads.map(lead).join()
  for item in summary.items {
    if item.kind == "Figure" { show-figure(item) } else {
      show-table(item, data.extents.at(item.key), width, compact: true)
    }
  }
  summary.notes.map(lead).join()
}

#let page-one(data, width, height) = context {
  let at(size) = block(width: width, text(size: size, body(data, width)))
  let size = (10.5pt, 10pt, 9.5pt, 9pt, 8.5pt).find(size => measure(at(size)).height <= height)
  if size != none { at(size) } else {
    let smallest = at(8.5pt)
    scale(height / measure(smallest).height * 99%, origin: top + center, reflow: true, smallest)
  }
}
