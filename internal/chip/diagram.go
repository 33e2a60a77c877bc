package chip

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"steersman/internal/text"
)

// Both diagrams stack the states in boxes of this size.
const boxWidth, boxHeight, boxStep = 240, 40, 72

func label(s string) string { return html.EscapeString(text.Line(s)) }

// SVG draws the blueprint, with a perk's steps below it.
func (b Blueprint) SVG(steps ...string) []byte {
	names, row := b.Names(), map[string]int{}
	var body strings.Builder
	for i, name := range names {
		row[name] = i
		_, terminal := b.Terminals[name]
		fmt.Fprintf(&body, `<rect x="20" y="%d" width="%d" height="%d" rx="8" fill="#f4f6fa" stroke="#345" stroke-width="%d"/>`+"\n",
			20+i*boxStep, boxWidth, boxHeight, map[bool]int{false: 1, true: 3}[terminal])
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="middle">%s</text>`+"\n", 20+boxWidth/2, 45+i*boxStep, label(name))
	}
	for _, t := range b.Transitions {
		from, known := row[t.From]
		to, alsoKnown := row[t.To]
		x, y := 20+boxWidth/2, 20+from*boxStep+boxHeight
		path := fmt.Sprintf("M%d %dv%d", x, y, boxStep-boxHeight)
		if to != from+1 { // round the side
			x, y = 20+boxWidth, y-10
			path = fmt.Sprintf("M%d %dC%d %[2]d %[3]d %[4]d %[1]d %[4]d", x, y, x+80, 30+to*boxStep)
		}
		if known && alsoKnown {
			fmt.Fprintf(&body, `<path d="%s" fill="none" stroke="#345" marker-end="url(#tip)"/><text x="%d" y="%d" font-size="11">%s</text>`+"\n", path, x+8, y+18, label(t.Trigger))
		}
	}
	for i, step := range steps {
		fmt.Fprintf(&body, `<text x="20" y="%d">step %d: %s</text>`+"\n", 20+len(names)*boxStep+20*i, i+1, label(step))
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="400" height="%d" font-family="sans-serif" font-size="14" style="background:#fff">
<marker id="tip" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0 0L8 4L0 8z" fill="#345"/></marker>
%s</svg>
`, 20+len(names)*boxStep+20*len(steps), &body)
}

// Drawio draws the blueprint for diagrams.net.
func (b Blueprint) Drawio() []byte {
	names := b.Names()
	out := []byte(`<mxfile><diagram name="blueprint"><mxGraphModel><root><mxCell id="0"/><mxCell id="1" parent="0"/>` + "\n")
	for i, name := range names {
		out = fmt.Appendf(out, `<mxCell id="s%d" value="%s" style="rounded=1" vertex="1" parent="1"><mxGeometry x="20" y="%d" width="%d" height="%d" as="geometry"/></mxCell>`+"\n",
			i, label(name), 20+i*boxStep, boxWidth, boxHeight)
	}
	for i, t := range b.Transitions {
		out = fmt.Appendf(out, `<mxCell id="t%d" value="%s" edge="1" parent="1" source="s%d" target="s%d"><mxGeometry relative="1" as="geometry"/></mxCell>`+"\n",
			i, label(t.Trigger), slices.Index(names, t.From), slices.Index(names, t.To))
	}
	return append(out, "</root></mxGraphModel></diagram></mxfile>\n"...)
}
