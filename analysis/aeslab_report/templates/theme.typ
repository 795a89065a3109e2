// Colours and faces. The status colours are those of style.py, darkened for use as text.
#let ink = rgb("#1B1F24")
#let muted = rgb("#5A626B")
#let accent = rgb("#005A8E")
#let rule = rgb("#C9CED4")
#let wash = rgb("#F2F5F8")
#let strong-colour = (
  good: accent, neutral: muted, doubtful: rgb("#8F6200"), bad: rgb("#B34700"),
)
#let pale-colour = (
  good: rgb("#E6F1F8"), neutral: wash, doubtful: rgb("#FDF4DF"), bad: rgb("#FBE6D9"),
)
#let serif = ("Libertinus Serif", "DejaVu Sans")
#let sans = "DejaVu Sans"
#let mono = ("DejaVu Sans Mono", "DejaVu Sans")

// A digest or a file name has no spaces, so it may break anywhere rather than overflow.
#let breakable(words) = if words.len() <= 34 or not words.contains(regex("\S{35,}")) {
  words
} else {
  show regex("\S{35,}"): word => word.text.clusters().map(box).join()
  words
}

#let caption-of(item) = block(width: 100%, {
  set text(size: 0.88em)
  set par(leading: 0.5em)
  set align(left)
  [#text(weight: "bold", fill: accent, item.name + ".") #breakable(item.caption)]
})

#let show-figure(item) = block(breakable: false, above: 1.3em, below: 1.4em, width: 100%, {
  [#metadata(none)#label(item.anchor)]
  block(below: 0.6em, image(item.key + ".svg", width: 100%, alt: item.caption))
  caption-of(item)
})
