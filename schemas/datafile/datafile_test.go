package datafile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"

	"github.com/ogive-project/ogive/schemas"
)

const (
	clean = "time,city,price,y\n2024-01-02 10:00:00,Zürich,1234.5,0.5\n2024-01-31 15:30:00,New York,2.25,-1.5\n2024-02-03 09:00:00,Oslo,,3\n"
	// want is clean, as show prints it.
	want = "time=2024-01-02T10:00 city=Zürich price=1234.5 y=0.5|time=2024-01-31T15:30 city=New York price=2.25 y=-1.5|time=2024-02-03T09:00 city=Oslo y=3|"
)

var testOptions = Options{}.For(schemas.Spec{Target: []string{"y"}, Time: "time", Features: []string{"city", "price", "a"}})

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func show(table *schemas.Table) string {
	var out strings.Builder
	parser := schemas.TimeParser{Zone: time.UTC}
	for i := range table.Rows {
		var fields []string
		for _, f := range table.Row(i, nil) {
			text := f.Value.String()
			if at, ok := parser.Parse(f.Value); ok && f.Name == "time" {
				text = at.Format("2006-01-02T15:04")
			}
			fields = append(fields, f.Name+"="+text)
		}
		out.WriteString(strings.Join(fields, " ") + "|")
	}
	return out.String()
}

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Write([]byte(content))
	w.Close()
	return b.String()
}

func inUTF16(content string) string {
	b := []byte{0xff, 0xfe}
	for _, u := range utf16.Encode([]rune(content)) {
		b = append(b, byte(u), byte(u>>8))
	}
	return string(b)
}

func inParquet(t testing.TB) string {
	type row struct {
		Time  time.Time `parquet:"time,timestamp(microsecond)"`
		City  string    `parquet:"city,dict"`
		Price *float32  `parquet:"price"`
		Y     int64     `parquet:"y,decimal(2:10)"`
		Tags  []string  `parquet:"tags,list"`
		Index int64     `parquet:"__index_level_0__"`
	}
	var b bytes.Buffer
	if err := parquet.Write(&b, []row{
		{time.Date(2024, 1, 2, 10, 0, 0, 0, time.UTC), "Zürich", new(float32(1234.5)), 50, []string{"a", "b"}, 0},
		{time.Date(2024, 1, 31, 15, 30, 0, 0, time.UTC), "New York", new(float32(2.25)), -150, nil, 1},
		{time.Date(2024, 2, 3, 9, 0, 0, 0, time.UTC), "Oslo", nil, 300, nil, 2},
	}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEverySpellingGivesTheSameRows(t *testing.T) {
	objects := []string{
		`{"time":"2024-01-02 10:00:00","city":"Zürich","price":1234.5,"y":0.5,"tags":[1]}`,
		`{"time":"2024-01-31 15:30:00","y":-1.5,"city":"New York","price":"2.25"}`,
		`{"time":"2024-02-03 09:00:00","city":"Oslo","price":null,"y":3}`,
	}
	indexed := edit("\n2024-01-02", "\n1,2024-01-02", "\n2024-01-31", "\n2,2024-01-31", "\n2024-02", "\n3,2024-02")
	for name, content := range map[string]string{
		"clean":            clean,
		"byte-order mark":  "\uFEFF" + clean,
		"UTF-16":           inUTF16(edit(",", "\t")),
		"gzip":             gzipped(clean),
		"CRLF":             edit("\n", "\r\n"),
		"CR":               edit("\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"empty rows":       edit("\n", "\n\n  \n,,,\n"),
		"spaces":           edit(",", " , ", "Oslo", `"Oslo"`, "Oslo,", `"Oslo",`),
		"quotes":           edit("1234.5", `"1234.5"`, "y\n", "\"y\"\n"),
		"header case":      edit("time,city,price,y", "TIME,City,Price ,Y"),
		"title":            "Prices, by city\n\n" + clean,
		"export details":   "Report,prices\nTarget,y\n\n" + clean,
		"group names":      ",,money,money\n" + clean,
		"units row":        edit("y\n", "y\n,,EUR,kg\n"),
		"total":            clean + "Total,,1236.75,2\n",
		"code fence":       "```csv\n" + clean + "```\n",
		"joined files":     edit("\n2024-02", "\ntime,city,price,y\n2024-02"),
		"pandas index":     "," + indexed,
		"pandas twice":     "Unnamed: 0," + indexed,
		"R row names":      indexed,
		"last delimiter":   edit("\n", ",\n"),
		"bars":             edit(",", "|"),
		"sep line":         "sep=;\n" + edit(",", ";"),
		"decimal commas":   edit(",", ";", ".", ","),
		"thousands points": edit(",", ";", "1234.5", "1.234,5", ".", ","),
		"thousands spaces": edit(",", ";", "1234.5", "1\u202f234,5", ".", ","),
		"thousands commas": edit("1234.5", `"1,234.5"`),
		"currency":         edit("1234.5", "$1234.5", "2.25", "$ 2.25"),
		"units":            edit("1234.5", "1234.5 kg", "2.25", "2.25kg"),
		"minus sign":       edit("-1.5", "−1.5"),
		"brackets":         edit("-1.5", "(1.5)"),
		"trailing minus":   edit("-1.5", "1.5-"),
		"wide digits":      edit("2.25", "２.２５"),
		"NA":               edit(",,", ",NA,"),
		"error cell":       edit(",,", ",#DIV/0!,"),
		"separate accents": edit("ü", "u\u0308"),
		"day first":        edit("2024-01-02", "02/01/2024", "2024-01-31", "31/01/2024", "2024-02-03", "03/02/2024"),
		"month first":      edit("2024-01-02", "1/2/24", "2024-01-31 15:30:00", "1/31/24 3:30 PM", "2024-02-03", "2/3/24"),
		"dots":             edit("2024-01-02", "02.01.2024", "2024-01-31", "31.01.2024", "2024-02-03", "03.02.2024"),
		"month names":      edit("2024-01-02", "2-Jan-24", "2024-01-31", "31st January 2024", "2024-02-03 09:00:00", `"Sat, Feb 3, 2024 10:00 +0100"`),
		"JSON":             "[\n" + strings.Join(objects, ",\n") + "\n]\n",
		"JSON Lines":       strings.Join(objects, "\r\n\n"),
		"Parquet":          inParquet(t),
		"gzipped Parquet":  gzipped(inParquet(t)),
	} {
		table, err := ReadAll(write(t, content), testOptions)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := show(table); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestDoubtsAndDamageNameTheirPlace(t *testing.T) {
	many := "time,y\n" + strings.Repeat("2024-01-01,1.5\n", 5000)
	for content, message := range map[string]string{
		"":                                    "the file is empty",
		"1,2.5\n2,3.5\n":                      "line 1 holds values",
		"y,a,a\n1,2,3\n":                      `columns 2 and 3 are both named "a"`,
		"a;y\n1.234;1\n":                      `line 2, column "a": 1.234 is 1.234 with a decimal point and 1234 with`,
		"a\ty\n1,234\t1\n":                    "--decimal",
		"a,y\n1 ms,1\n2 ms,2\n3 s,2\n":        `line 4, column "a": "3 s" is in another unit`,
		"time,y\n01/02/2024,1\n":              `line 2, column "time": "01/02/2024" can be 2024-02-01 or 2024-01-02`,
		"time,y\n13/02/2024,1\n2/13/2024,1\n": `line 3, column "time": "2/13/2024" is in mdy order`,
		"time,y\n45300.5,1\n":                 "--dates serial",
		edit("New York", "New York, NY"):      "line 3 has 5 cells, and the header on line 1 has 4",
		edit("y\n", "y\n2024\n"):              "line 2 has 1 cell",
		"y,a\n1,\"x\n2,b\n3,c\n":              "line 2, cell 2: a quote opens",
		edit("New York", "K\xf6ln"):           "line 3 is not UTF-8",
		gzipped(many)[:100]:                   "cut short",
		"{\"y\":1}\n{\"y\":2,}\n":             "line 2 is not valid JSON",
		"[{\"y\":1},\n{\"y\":2}":              "cut short",
		`{"y":{"0":1,"1":2}}`:                 `orient="records"`,
		"[[1,2]]":                             "a row is a JSON array",
		"PK\x03\x04":                          "save the sheet as CSV",
		inParquet(t)[:200]:                    "damaged Parquet",
	} {
		if _, err := ReadAll(write(t, content), testOptions); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%.60q: got %v, want %q", content, err, message)
		}
	}
}

func TestWhatTheFileAndTheOptionsSettle(t *testing.T) {
	for _, c := range []struct {
		content string
		options Options
		want    string
	}{
		{"a;y\n1.234;1,5\n", Options{}, "a=1234 y=1.5|"},
		{"a;y\n1.234;1.5\n", Options{}, "a=1.234 y=1.5|"},
		{"a;y\n1.234;1\n", Options{Decimal: ','}, "a=1234 y=1|"},
		{"a,y\n\"1,234\",1\n", Options{}, "a=1234 y=1|"},
		{"y\n1,5\n2,25\n", Options{}, "y=1.5|y=2.25|"},
		{"x\n1\n\"\"\n\n3\n", Options{}, "x=1||x=3|"},
		{"x,y\n1,2\n\"\"\n3,4\n", Options{}, "x=1 y=2|x=3 y=4|"},
		{`[{"a":NaN,"b":"NaN \"I\\","y":-1e-2},{"a":-Infinity,"y":2}]`, Options{}, `b=NaN "I\ y=-0.01|a= y=2|`},
		{"a y\n1 2\n", Options{Delimiter: ' '}, "a=1 y=2|"},
		{"time,y\n01/02/2024,1\n", Options{Time: "time", Dates: MonthFirst}, "time=2024-01-02T00:00 y=1|"},
		{"time,y\n45300.5,1\n", Options{Time: "time", Dates: Serial}, "time=2024-01-09T12:00 y=1|"},
		{"net,size\n4G,5\" pipe\n5G,\"a\nb\"\n", Options{}, "net=4G size=5\" pipe|net=5G size=a\nb|"},
		{"kind,y\nTotal,1\nPart,2\nTotal,3\n", Options{}, "kind=Total y=1|kind=Part y=2|kind=Total y=3|"},
		{"size,y\n10 kg,1\n5 lb,2\n", Options{Labels: []string{"size"}}, "size=10 kg y=1|size=5 lb y=2|"},
		{"size,y\n1 kB,1\n2 MB,2\n", Options{Only: []string{"Y"}}, "size=1 kB y=1|size=2 y=2|"},
		{"op,y\nmax,1\nsum,2\n", Options{Levels: []string{"max", "sum"}}, "op=max y=1|op=sum y=2|"},
		{"title\n,\nx,y\n,\n1,2\n\n,\n,\n3,4\n,\n", Options{EveryRow: true}, "|x=1 y=2|||x=3 y=4|"},
		{"x,y\nInf,-Inf\n1,2\n3,4\n", Options{}, "x= y=|x=1 y=2|x=3 y=4|"},
		{"Dep Delay,y\n1,2\n", Options{Expect: []string{"dep_delay"}}, "dep_delay=1 y=2|"},
		{"X,x\n1,2\n", Options{Expect: []string{"x"}}, "X=1 x=2|"},
		{"a,y\nabout 3,1\n2,2\n4,3\n", Options{}, "a=about 3 y=1|a=2 y=2|a=4 y=3|"},
	} {
		table, err := ReadAll(write(t, c.content), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
		} else if got := show(table); got != c.want {
			t.Errorf("%q: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestDateOrderIsFoundFarIntoTheFile(t *testing.T) {
	content := "time,y\n" + strings.Repeat("01/02/2024,1\n", 2*chunkRows) + "13/02/2024,1\n"
	table, err := ReadAll(write(t, content), testOptions)
	if err != nil {
		t.Fatal(err)
	}
	if got := show(table.Slice(0, 1)); got != "time=2024-02-01T00:00 y=1|" {
		t.Errorf("got %s", got)
	}
}

func TestChunksKeepLinesAndWrittenText(t *testing.T) {
	var content strings.Builder
	content.WriteString("title\n\nid,y\n")
	for i := range 2*chunkRows + 1 {
		fmt.Fprintf(&content, "%07d,1\n", i)
	}
	r, err := Open(write(t, content.String()), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	rows := 0
	err = r.Each(func(c *Chunk) error {
		if c.Before != rows || c.Lines[0] != rows+4 || c.Text(0, 0) != fmt.Sprintf("%07d", rows) || c.Table.Rows > chunkRows {
			t.Errorf("after %d rows: Before %d, line %d, text %q, %d rows", rows, c.Before, c.Lines[0], c.Text(0, 0), c.Table.Rows)
		}
		rows += c.Table.Rows
		return nil
	})
	if err != nil || rows != 2*chunkRows+1 {
		t.Errorf("read %d rows: %v", rows, err)
	}
	if err := r.Require("idd"); err == nil || !strings.Contains(err.Error(), `did you mean "id"?`) {
		t.Errorf("Require: %v", err)
	}
}

func FuzzReadAll(f *testing.F) {
	for _, seed := range []string{clean, edit(",", ";", ".", ","), `[{"y":1,"time":"1/2/24"}]`, "sep=;\n;y\n1;(2,5)\nTotal;3",
		",time,a\n2024-01-31,2023060100,9.57K\n,1880.5,---\n1,2\n", `{"y":{"a":1,"b":[2]}}`} {
		f.Add(seed)
	}
	if content, err := os.ReadFile("testdata/types.parquet"); err == nil {
		f.Add(string(content))
	}
	f.Fuzz(func(t *testing.T, content string) {
		if table, err := Parse("rows", []byte(content), testOptions); err == nil {
			if err := table.Validate(); err != nil {
				t.Error(err)
			}
		}
	})
}

func BenchmarkReadAll(b *testing.B) {
	const rows = 100_000
	path := write(b, "time,city,a,b,c,d,e,f,g,y\n"+strings.Repeat("2024-01-02T10:00:00Z,Oslo,1.234567,-0.5,12,0.123456,77.25,1400,-3.14159,0.25\n", rows))
	for b.Loop() {
		if _, err := ReadAll(path, Options{Time: "time"}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}
