// All text arrives as JSON strings, which Typst never reads as markup.
#import "theme.typ": *
#import "tables.typ": show-table
#import "page-one.typ": page-one

#let data = json("data.json")
#let text-width = 6.5in
#let margin = (x: (210mm - text-width) / 2, top: 20mm, bottom: 22mm)

#set document(title: data.title, author: if data.author == "" { () } else { data.author })
#set text(font: serif, size: 10.5pt, fill: ink, lang: "en", region: "gb", hyphenate: false)
#set par(justify: true, leading: 0.58em, spacing: 0.95em)
#set page(paper: "a4", margin: margin, numbering: "1", footer: context {
  set text(size: 8.5pt, fill: muted)
  grid(columns: (1fr, auto), gutter: 2em, data.footer, counter(page).display("1 of 1", both: true))
})

#show heading: set text(fill: accent)
#show heading: set par(justify: false)
#show heading.where(level: 1): set text(size: 17pt)
#show heading.where(level: 1): set block(above: 1.6em, below: 0.8em)
#show heading.where(level: 2): set text(size: 13pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.75em)
#show heading.where(level: 3): set text(size: 11pt, fill: ink)
#show link: set text(fill: accent)
#show outline.entry.where(level: 1): set text(weight: "bold")
#show outline.entry.where(level: 1): set block(above: 0.85em)

#let note(title, words, status) = block(
  width: 100%, inset: (x: 0.9em, y: 0.7em),
  fill: pale-colour.at(status), stroke: (left: 2pt + strong-colour.at(status)),
  {
    set text(size: 0.9em)
    set par(justify: status == "neutral")
    [#text(weight: "bold", fill: strong-colour.at(status), title) #breakable(words)]
  },
)

#let show-item(item) = if item.kind == "Heading" {
  heading(level: 3, outlined: false, bookmarked: true, item.text)
} else if item.kind == "Figure" {
  show-figure(item)
} else if item.kind == "Table" {
  show-table(item, data.extents.at(item.key), text-width)
} else if item.kind == "Method" {
  note("Method.", item.text, "neutral")
} else if item.kind == "Caution" {
  note("Caution.", item.text, "doubtful")
} else if item.kind == "Alert" {
  note("Problem.", item.text, "bad")
} else if item.kind == "Listing" {
  set par(justify: false)
  block(width: 100%, inset: 0.7em, fill: wash, text(font: mono, size: 8pt, breakable(item.text)))
} else if item.kind == "References" {
  set par(justify: false)
  text(size: 9pt, enum(numbering: "[1]", ..item.works))
} else if item.kind == "Pointer" {
  let links = item.targets.map(target => link(label(target.anchor), target.name))
  par(text(size: 0.9em)[The appendix has more in #links.join(", ", last: " and ").])
} else {
  par(breakable(item.text))
}

#place(hide(heading(outlined: true, "Summary")))
#page-one(data, text-width, 297mm - margin.top - margin.bottom)
#pagebreak(weak: true)

#outline(title: "Contents", depth: 2, indent: 1.4em)

#for part in data.parts {
  if part.number == "A" { pagebreak(weak: true) }
  let number = if part.number.match(regex("^[A-Z]$")) == none { part.number } else {
    "Appendix " + part.number
  }
  [#heading(level: part.level, numbering: (..) => number + h(0.35em), part.title)#label(part.anchor)]
  for item in part.items { show-item(item) }
}
