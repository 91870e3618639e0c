package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// A board is a dashboard: a line of figures, then graphs in rows.
type board struct {
	uid, title, about string
	perSession        bool
	figures           []figure
	rows              []row
}

type row struct {
	title  string
	graphs []graph
}

// A figure is one number.
type figure struct {
	title, about, unit, expr string
	words                    []string // shown in place of 0, 1 and so on
}

type graph struct {
	title, about, unit string
	stacked            bool
	series             []series
}

type series struct{ legend, expr string }

const (
	gridWidth     = 24
	chosenProxies = `instance=~"$instance"`
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// colors are those of the page, so that a kind of token looks the same in both.
var colors = map[string]string{"reused": "#62a8a0", "prefilled": "#e0608a", "primed": "#e2a032", "background": "#8b7fe0"}

// build uses the classic schema. The SDK prefers its successor, which older Grafanas cannot load.
func (b board) build() (any, error) {
	d := dashboard.NewDashboardBuilder(b.title) //nolint:staticcheck // see above
	d.Uid(b.uid).Description(b.about).Tags([]string{"sakur4"})
	d.Time("now-3h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair)
	d.Link(dashboard.NewDashboardLinkBuilder("Sakur4").Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"sakur4"}).KeepTime(true))

	d.WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"))
	d.WithVariable(variable("instance", "sakur4_simulated").Label("Proxy").Multi(true).IncludeAll(true).AllValue(".+"))
	if b.perSession {
		d.WithVariable(variable("session", "sakur4_session_turns_total{"+chosenProxies+"}").Label("Session"))
	}

	for _, f := range b.figures {
		d.WithPanel(b.figurePanel(f).Span(uint32(gridWidth / len(b.figures))).Height(4))
	}
	for _, r := range b.rows {
		d.WithRow(dashboard.NewRowBuilder(r.title))
		for _, g := range r.graphs {
			d.WithPanel(b.graphPanel(g).Span(uint32(gridWidth / len(r.graphs))).Height(8))
		}
	}

	built, err := d.Build()
	if err != nil {
		return nil, err
	}
	for i, p := range built.Panels {
		if id := uint32(i + 1); p.Panel != nil {
			p.Panel.Id = &id
		} else {
			p.RowPanel.Id = id
		}
	}
	return built, built.Validate()
}

func variable(label, selector string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(label).Datasource(datasource).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", selector, label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

func (b board) figurePanel(f figure) *stat.PanelBuilder {
	p := stat.NewPanelBuilder().Title(f.title).Description(f.about).Datasource(datasource).Unit(f.unit).NoValue("unknown").
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeNone).Orientation(common.VizOrientationAuto).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		WithTarget(b.query(0, series{f.title, f.expr}).Instant())
	if f.words != nil {
		words := map[string]dashboard.ValueMappingResult{}
		for value, word := range f.words {
			words[fmt.Sprint(value)] = dashboard.ValueMappingResult{Text: &word}
		}
		p.Mappings([]dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: words}}})
	}
	return p
}

func (b board) graphPanel(g graph) *timeseries.PanelBuilder {
	p := timeseries.NewPanelBuilder().Title(g.title).Description(g.about).Datasource(datasource).Unit(g.unit).
		AxisSoftMin(0).LineWidth(1).FillOpacity(10).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if g.stacked {
		p.FillOpacity(60).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	var queries []cog.Builder[variants.Dataquery]
	for i, s := range g.series {
		queries = append(queries, b.query(i, s).Range())
		if color, ok := colors[s.legend]; ok {
			fixed := dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &color}
			p.OverrideByName(s.legend, []dashboard.DynamicConfigValue{{Id: "color", Value: fixed}})
		}
	}
	return p.Targets(queries)
}

func (b board) query(i int, s series) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Datasource(datasource).
		Expr(b.scoped(s.expr)).LegendFormat(s.legend)
}

var selector = regexp.MustCompile(`(sakur4_\w+)(?:\{(.*?)\})?`)

// scoped confines every metric in expr to the chosen proxies and session.
func (b board) scoped(expr string) string {
	return selector.ReplaceAllStringFunc(expr, func(found string) string {
		parts := selector.FindStringSubmatch(found)
		name, matchers := parts[1], parts[2]
		if b.perSession && strings.HasPrefix(name, "sakur4_session_") {
			matchers += `,session="$session"`
		}
		return name + "{" + strings.TrimPrefix(matchers+","+chosenProxies, ",") + "}"
	})
}
