// All text arrives as JSON strings, which Typst never reads as markup.
#let data = json(bytes(sys.inputs.data))
#set page(paper: "a4", margin: 2.2cm, numbering: "1")
#set text(size: 10pt)
#show figure.where(kind: table): set block(breakable: true)

#for finding in data.findings [- *#finding.host, #finding.label: #finding.verdict.* #finding.sentence]

#for section in data.sections {
  heading(section.title)
  for item in section.blocks {
    if item.kind == "Heading" {
      heading(level: 2, item.text)
    } else if item.kind == "Figure" {
      figure(image("/" + item.file, width: 100%), caption: item.caption)
    } else if item.kind == "Table" {
      figure(caption: item.caption, text(size: 8pt, table(
        columns: item.header.len(),
        align: item.align.clusters().map(letter => if letter == "r" { right } else { left }),
        stroke: (x: none, y: 0.3pt),
        table.header(..item.header.map(strong)),
        ..item.rows.flatten(),
      )))
    } else {
      par(item.text)
    }
  }
}
