package datafile

import (
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/ogive-project/ogive/schemas"
)

func TestValuesThatNeedTheirColumn(t *testing.T) {
	timed := Options{Time: "time"}
	for _, c := range []struct {
		content string
		options Options
		want    string
	}{
		{"time\n202306010010\n", timed, "time=2023-06-01T00:10|"},
		{"time\n2023060100\n2023060124\n", timed, "time=2023-06-01T00:00|time=2023-06-02T00:00|"},
		{"time\n202306\n202307\n", timed, "time=2023-06-01T00:00|time=2023-07-01T00:00|"},
		{"time\n1880\n1881.5\n", timed, "time=1880-01-01T00:00|time=1881-07-02T12:00|"},
		{"time\n1880\n60\n", timed, "time=1970-01-01T00:31|time=1970-01-01T00:01|"},
		{"time\n2023060100\n2023060160\n", timed, "time=2034-02-09T01:08|time=2034-02-09T01:09|"},
		{"time\n202306010010\n", Options{Time: "time", Dates: Unix}, "time=1976-05-30T12:06|"},
		{"day,at\n1/31/24,5\n2/1/24,2359\n", Options{Time: "Day,At"}, "Day=2024-01-31T00:00:00 At=0005|Day=2024-02-01T00:00:00 At=2359|"},
		{",y\n2024-01-31,1\n", Options{}, "index=2024-01-31 y=1|"},
		{"v\n950\n9.57K\n1.05M\n2B\n", Options{}, "v=950|v=9570|v=1050000|v=2000000000|"},
		{"v;y\n$950k;1\n$1,2m;2\n", Options{}, "v=950000 y=1|v=1200000 y=2|"},
		{"v\n950\n9.5 K\n", Options{}, "v=950|v=9500|"},
		{"heat,base,screen\n300.5 K,1B,4K\n290 K,2B,8K\n", Options{}, "heat=300.5 base=1B screen=4K|heat=290 base=2B screen=8K|"},
		{"v\n10K\n", Options{Numbers: []string{"v"}}, "v=10000|"},
		{"x,y\n---,1\n---,2\n3,3\n", Options{}, "y=1|y=2|x=3 y=3|"},
		{"zip;v\n01234;1,10\n1234567890123456789;1,1\n", Options{}, "zip=01234 v=1.10|zip=1234567890123456789 v=1.1|"},
		{"s,y,s\n1,2,3\n", Options{Only: []string{"y"}}, "s=1 y=2 s.column3=3|"},
		{"y,a,b\n1,2\n3,4,5\n", Options{}, "y=1 a=2|y=3 a=4 b=5|"},
		{"1,a\n2,b\n", Options{Expect: []string{"column1"}}, "column1=1 column2=a|column1=2 column2=b|"},
		{"city\nK\xf6ln\n", Options{Encoding: charmap.Windows1252}, "city=Köln|"},
		{`{"y":1,"tags":{"host":"a","all":[1]}}` + "\n" + `{"` + strings.Repeat("k", 300) + `":1}{"y":2}`, Options{}, "y=1 tags.host=a||y=2|"},
	} {
		table, err := ReadAll(write(t, c.content), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
		} else if got := show(table); got != c.want {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
	for content, message := range map[string]string{
		"time,y\n230601,1\n230602,2\n":  "--dates",
		"time,y\n2023152,1\n":           "--dates",
		"2024-01-31,,p\n2024-02-01,2,b": "line 1 holds values",
	} {
		if _, err := ReadAll(write(t, content), testOptions); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, want %q", content, err, message)
		}
	}
}

func TestParquetAsPyarrowWritesIt(t *testing.T) {
	for name, want := range map[string]string{
		"types": "took=1.5 in.wait=3 h=1.5 clock=09:30:00 index=2024-01-31T00:00:00|took=0.002 h=-0.0999755859375 index=2024-01-31T00:00:00|",
		"empty": "",
	} {
		table, err := ReadAll("testdata/"+name+".parquet", Options{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := show(table); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAWorkbookGivesTheRowsOfACleanFile(t *testing.T) {
	book := excelize.NewFile()
	book.SetCellValue("Sheet1", "A1", "A cover")
	book.NewSheet("Data")
	for cell, row := range map[string][]any{
		"A1": {"Prices"},
		"A3": {"time", "city", "price", "y"},
		"A4": {time.Date(2024, 1, 2, 10, 0, 0, 0, time.UTC), "Zürich", 1234.5, 0.5},
		"A5": {time.Date(2024, 1, 31, 15, 30, 0, 0, time.UTC), "New York", "2.25", -1.5},
		"A6": {time.Date(2024, 2, 3, 9, 0, 0, 0, time.UTC), "Oslo", nil, 3},
		"A8": {"Source: a survey"},
	} {
		if err := book.SetSheetRow("Data", cell, &row); err != nil {
			t.Fatal(err)
		}
	}
	rounded, _ := book.NewStyle(&excelize.Style{CustomNumFmt: new(`[Red]#,##0" days"`)})
	book.SetCellStyle("Data", "C4", "C6", rounded)
	content, _ := book.WriteToBuffer()
	table, err := Parse("prices.xlsx", content.Bytes(), testOptions)
	if err != nil {
		t.Fatal(err)
	}
	if got := show(table); got != want {
		t.Errorf("got %s", got)
	}
}

// The values are those that the release with version 1 of the stored formats read.
func TestTheFirstRulesCanStillBeApplied(t *testing.T) {
	for content, want := range map[string]string{
		"v,x\n950,---\n9.57K,1\n12,2\n": "v=950 x=---|v=9.57K x=1|v=12 x=2|",
		`{"y":1,"tags":{"host":"a"}}`:   "y=1|",
		",y\n2024-01-31,1\n":            "y=1|",
		"t,y\n202306,1\n":               "t=202306 y=1|",
	} {
		r, err := Open(write(t, content), Options{Time: "t", FirstRules: true})
		if err != nil {
			t.Fatal(err)
		}
		table, err := r.all()
		if r.Close(); err != nil || show(table) != want || !r.Revised() {
			t.Errorf("%q: got %s (%v), want %s", content, show(table), err, want)
		}
	}
}

func TestAJSONFieldMayFirstComeLate(t *testing.T) {
	r, err := Open(write(t, strings.Repeat("{\"id\":1}\n", chunkRows+1)+`{"out":{"y":2}}`), Options{}.For(schemas.Spec{Target: []string{"out.y"}}))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := r.Require("out.y", "out"); err != nil {
		t.Error(err)
	}
}
