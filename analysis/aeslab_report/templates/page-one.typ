// The summary, set in the largest type that keeps it on one page.
#import "theme.typ": *

#let mark(data, status) = text(
  font: sans, size: 0.85em, weight: "bold", fill: strong-colour.at(status), data.marks.at(status),
)

#let verdict(item) = text(weight: "bold", fill: strong-colour.at(item.status), breakable(item.verdict))

#let label-text(words) = block(above: 1.3em, below: 0.5em, sticky: true, text(
  font: sans, size: 0.75em, weight: "bold", fill: accent, tracking: 0.04em, upper(words),
))

#let lines(data, items) = table(
  columns: (1.3em, 9.2em, 1fr),
  inset: (x: 0.2em, y: 0.4em),
  stroke: (x: none, y: 0.3pt + rule),
  fill: (_, y) => if items.at(y).status == "bad" { pale-colour.bad },
  ..items.map(item => (
    align(center, mark(data, item.status)),
    text(weight: "bold", breakable(item.label)),
    if item.verdict == "" { breakable(item.sentence) } else {
      [#verdict(item)#h(0.6em)#breakable(item.sentence)]
    },
  )).flatten(),
)

#let matrix(data) = {
  let (questions, rows) = (data.summary.questions, data.summary.rows)
  set text(size: 0.92em)
  table(
    columns: (auto,) * (questions.len() + 1),
    inset: (x: 0.45em, y: 0.38em),
    align: left + horizon,
    stroke: 1pt + white,
    table.header(..("Host", ..questions).map(title => text(weight: "bold", title))),
    table.hline(stroke: 0.5pt + ink),
    ..rows.map(row => (
      [#text(weight: "bold", row.host) #text(size: 0.85em, fill: muted, row.machine)#h(1fr)],
      ..row.cells.map(cell => table.cell(fill: pale-colour.at(cell.status), {
        if cell.status != "neutral" { mark(data, cell.status) + sym.space.nobreak }
        breakable(cell.verdict)
      })),
    )).flatten(),
  )
  block(above: 0.5em, text(size: 0.9em, fill: muted)[
    #mark(data, "good") good #h(0.8em) #mark(data, "doubtful") in doubt #h(0.8em)
    #mark(data, "bad") bad. #data.summary.legend
    #link(label("part-B"))[Appendix B] has every finding.
  ])
}

#let body(data) = {
  let summary = data.summary
  set par(justify: false, leading: 0.48em)
  block(below: 1em, text(size: 21pt, weight: "bold", fill: accent, breakable(data.title)))
  if data.author != "" { block(below: 0.6em, text(size: 1.15em, breakable(data.author))) }
  block(below: 1.2em, text(fill: muted, summary.subtitle))
  for lead in summary.leads {
    block(
      width: 100%, inset: (x: 1em, y: 0.7em), spacing: 0.5em,
      fill: pale-colour.at(lead.status), stroke: (left: 3pt + strong-colour.at(lead.status)),
      [#block(below: 0.65em, text(size: 1.25em, [#lead.label: #verdict(lead)])) #breakable(lead.sentence)],
    )
  }
  if summary.rows != () { matrix(data) }
  if summary.lines != () { lines(data, summary.lines) }
  if summary.figure != none { show-figure(summary.figure) }
  label-text("Skipped or in doubt")
  if summary.doubts == () [Nothing: every planned task finished, with no warning.] else {
    lines(data, summary.doubts)
    block(above: 0.5em, text(size: 0.85em, fill: muted)[
      #link(label("part-A"))[Appendix A] gives each in full, with its remedy.
    ])
  }
}

#let page-one(data, width, height) = context {
  let at(size) = block(width: width, text(size: size, body(data)))
  let size = (10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt).find(size => measure(at(size)).height <= height)
  if size != none { at(size) } else {
    let smallest = at(7.5pt)
    scale(height / measure(smallest).height * 99%, origin: top + center, reflow: true, smallest)
  }
}
