package main

import (
	"bytes"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Mid-tones on no background, so that the plot reads on a light page and on a dark one.
var (
	ink         = color.RGBA{0x7a, 0x82, 0x8c, 0xff}
	policyColor = color.RGBA{0xd9, 0x82, 0x2b, 0xff}
	proxyColor  = color.RGBA{0xe5, 0x48, 0x8f, 0xff}
)

// writePlot draws the first conversation, with a row of panels for each model and a column for each
// contender. All panels share one scale.
func writePlot(o options, results []result) error {
	const panelWidth, panelHeight, captionHeight = 170, 125, 26
	top := 0
	for _, r := range results {
		top = max(top, slices.Max(r.scores[0].prefills))
	}
	contenders := o.contenders()
	var panels []*plot.Plot
	for i, r := range results {
		fill := policyColor
		if contenders[i%len(contenders)].proxy {
			fill = proxyColor
		}
		p, err := panel(r, top, fill)
		if err != nil {
			return err
		}
		panels = append(panels, p)
	}
	rows := slices.Collect(slices.Chunk(panels, len(contenders)))

	svg := vgsvg.New(vg.Length(panelWidth*len(contenders)), vg.Length(panelHeight*len(rows)+captionHeight))
	page := draw.New(svg)
	caption := panels[0].Title.TextStyle
	caption.XAlign = draw.XLeft
	page.FillText(caption, vg.Point{X: 2, Y: page.Max.Y - 2}, fmt.Sprintf(
		"Tokens prefilled while the client waits, by turn (%s, %s, window %d)", o.conversations[0].Name, o.serverName(), o.window))
	tiles := draw.Tiles{Rows: len(rows), Cols: len(contenders), PadTop: captionHeight, PadX: 12, PadY: 12, PadRight: 4, PadLeft: 2}
	for i, row := range plot.Align(rows, tiles, page) {
		for j, canvas := range row {
			rows[i][j].Draw(canvas)
		}
	}

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return err
	}
	// Few browsers have Liberation Sans, and Arial has the same metrics.
	return os.WriteFile(o.plot, bytes.ReplaceAll(out.Bytes(), []byte("Liberation Sans"), []byte("Arial,Liberation Sans,sans-serif")), 0o644)
}

func panel(r result, top int, fill color.Color) (*plot.Plot, error) {
	var points plotter.XYs
	for k, tokens := range r.scores[0].prefills {
		points = append(points, plotter.XY{X: float64(k + 1), Y: float64(tokens)})
	}
	area, err := plotter.NewLine(points)
	if err != nil {
		return nil, err
	}
	area.StepStyle, area.FillColor, area.Color, area.Width = plotter.MidStep, fill, fill, 0.5

	p := plot.New()
	p.Add(area)
	p.BackgroundColor = nil
	p.Title.Text, p.Title.Padding = filepath.Base(r.model)+", "+r.contender, 4
	p.Title.TextStyle.Color, p.Title.TextStyle.Font = ink, sans(11)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Padding = 0, 0
		axis.Color, axis.Tick.Color, axis.Tick.Length = ink, ink, 3
		axis.Tick.Label.Color, axis.Tick.Label.Font = ink, sans(9)
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	p.Y.Max = float64(top)
	return p, nil
}

func sans(size font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// roundTicks marks at most four steps of 1, 2 or 5 times a power of ten.
func roundTicks(_, limit float64) (ticks []plot.Tick) {
	step := 1
	for i := 0; float64(step)*4 < limit; i++ {
		step = step * []int{4, 5, 4}[i%3] / 2
	}
	for value := 0; float64(value) <= limit; value += step {
		label := strconv.Itoa(value)
		if step >= 1000 && value > 0 {
			label = strconv.Itoa(value/1000) + "k"
		}
		ticks = append(ticks, plot.Tick{Value: float64(value), Label: label})
	}
	return ticks
}
