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
#show heading.where(level: 1): set text(size: 14.5pt)
#show heading.where(level: 1): set block(above: 1.4em, below: 0.7em)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.75em)
#show heading.where(level: 3): set text(size: 10.5pt, fill: ink)
#show link: set text(fill: accent)

#let note(title, words, status) = block(
  width: 100%, inset: (x: 0.9em, y: 0.7em),
  fill: pale-colour.at(status), stroke: (left: 2pt + strong-colour.at(status)),
  {
    set text(size: 0.9em)
    set par(justify: status == "neutral")
    [#text(weight: "bold", fill: strong-colour.at(status), title) #breakable(words)]
  },
)

#let links(targets) = targets.map(each => (
  link(label(each.anchor), each.name.replace(" ", sym.space.nobreak))
)).join(", ", last: " and ")

#let web-only(items) = if items != () {
  set par(justify: false)
  let keys = items.map(item => emph(item.key)).join(", ", last: " and ")
  par(text(size: 0.9em)[Full listings, in report.html and as files of their own: #keys.])
}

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
  set text(size: 9pt)
  for (name, work) in item.works {
    par(hanging-indent: 1.5em, spacing: 0.65em)[*#name.trim(".").* #work]
  }
} else if item.kind == "Pointer" {
  par({
    if item.exhibits != () [The evidence is in #links(item.exhibits). ]
    if item.details != none [Methods and full results are in #links((item.details,)).]
  })
} else if item.text.ends-with(":") {
  block(sticky: true, par(breakable(item.text)))
} else {
  par(breakable(item.text))
}

#place(hide(heading(outlined: true, "Summary")))
#page-one(data, text-width, 297mm - margin.top - margin.bottom)
#pagebreak(weak: true)

#block(width: 100%, inset: 0.9em, fill: wash, {
  set text(size: 9pt)
  show link: set text(fill: ink)
  let chapters = data.parts.filter(part => part.level == 1).map(part => link(label(part.anchor), grid(
    columns: (1.5em, 1fr, auto), part.number, part.title,
    context counter(page).at(label(part.anchor)).first(),
  )))
  block(below: 0.7em)[*Contents*]
  let columns = chapters.chunks(calc.ceil(chapters.len() / 3)).map(own => stack(spacing: 0.55em, ..own))
  grid(columns: (1fr,) * 3, column-gutter: 2em, ..columns)
})

#for part in data.parts {
  if part.number == "A" { pagebreak(weak: true) }
  let number = if part.number.match(regex("^[A-Z]$")) == none { part.number } else {
    "Appendix " + part.number
  }
  let numbering = if number != "" { (..) => number + h(0.35em) }
  [#heading(level: part.level, numbering: numbering, part.title)#label(part.anchor)]
  let is-web(item) = item.at("place", default: "") == "web"
  for item in part.items.filter(item => not is-web(item)) { show-item(item) }
  web-only(part.items.filter(is-web))
}
