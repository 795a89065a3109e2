// One figure on a page of its own size.
#set page(width: auto, height: auto, margin: 0pt)
#image(sys.inputs.key + ".svg")
