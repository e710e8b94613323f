package datafile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/ogive-project/ogive/schemas"
)

// maxWorkbookBytes bounds what a workbook may unpack to, since all of it is held in memory.
const maxWorkbookBytes = 1 << 30

// workbookAsCSV returns the first visible sheet of an .xlsx file that has the most expected
// names. As text, it has its header, titles and totals found as those of any other file are.
func workbookAsCSV(r io.Reader, expected schemas.Names, note func(string, ...any)) (_ []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the library panics on some damaged files
			err = fmt.Errorf("damaged workbook (%v); save it again", cause)
		}
	}()
	file, err := excelize.OpenReader(r, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		return nil, fmt.Errorf("this is a zip archive, and no .xlsx workbook that can be read (%v); unpack it, or save the sheet as CSV", err)
	}
	defer file.Close()
	var best [][]string
	s, names, most := sheet{file: file, formats: map[int]string{}}, file.GetSheetList(), -1
	for _, name := range names {
		if visible, _ := file.GetSheetVisible(name); !visible {
			continue
		}
		rows, err := file.GetRows(name)
		if err != nil {
			return nil, fmt.Errorf("damaged workbook (%v); save it again", err)
		}
		for _, row := range rows[:min(len(rows), headRows)] {
			if n := matches(textRow{fields: row}, expected); n > most {
				s.name, best, most = name, rows, n
			}
		}
	}
	if best == nil {
		return nil, errors.New("this is a zip archive with no sheet that has rows; unpack it, or save the sheet as CSV")
	}
	if len(names) > 1 {
		note("read the sheet %.60q, and none of the others", s.name)
	}
	properties, _ := file.GetWorkbookProps()
	s.from1904 = properties.Date1904 != nil && *properties.Date1904
	return s.csv(best)
}

type sheet struct {
	file     *excelize.File
	name     string
	from1904 bool
	formats  map[int]string // by style
}

func (s *sheet) csv(rows [][]string) ([]byte, error) {
	width, table := 0, 0 // table is where the rows end that are more than a remark
	for i, row := range rows {
		if width = max(width, len(row)); len(row) > 1 {
			table = i + 1
		}
	}
	if width > maxColumns {
		return nil, errWide
	}
	var text bytes.Buffer
	w := csv.NewWriter(&text)
	for i, row := range rows {
		for j := range row {
			row[j] = s.cell(i, j, row[j])
		}
		if i < table && len(row) > 0 {
			row = slices.Concat(row, make([]string, width-len(row)))
		}
		w.Write(row) // a buffer does not fail
	}
	w.Flush()
	return text.Bytes(), nil
}

// cell gives a date, which a sheet holds as a number of days, in ISO 8601, and a code
// the leading zeros that it is shown with. Other numbers keep all their digits.
func (s *sheet) cell(i, j int, raw string) string {
	x, err := strconv.ParseFloat(raw, 64)
	if err != nil {
		return raw
	}
	name, _ := excelize.CoordinatesToCellName(j+1, i+1)
	format := s.format(name)
	if kind, _ := s.file.GetCellType(s.name, name); format == "" || kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber {
		return raw
	}
	switch {
	case strings.Trim(format, "0") == "" && strings.Trim(raw, "0123456789") == "":
		return strings.Repeat("0", max(0, len(format)-len(raw))) + raw
	case strings.Contains(format, "["): // elapsed time, as seconds
		return strconv.FormatFloat(time.Duration(x*float64(24*time.Hour)).Round(time.Millisecond).Seconds(), 'f', -1, 64)
	case !strings.ContainsAny(format, "ydhms"):
		return raw
	case s.from1904:
		x += 1462 // days from 1899-12-30 to 1904-01-01
	}
	at := time.UnixMilli(serialEpoch.UnixMilli() + int64(x*86400e3+0.5)).UTC()
	if !strings.ContainsAny(format, "yd") && strings.ContainsAny(format, "hs") && (x < 1 || s.from1904 && x < 1463) {
		return at.Format(clockLayout)
	}
	return at.Format(schemas.LocalTime)
}

// formatLiterals matches what a number format only shows: quoted and escaped text,
// padding, colours, locales and conditions, and the word General.
var formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^hms][^\]]*\]|\[magenta\]|general`)

// format returns the codes of a cell's number format. Of the built-in formats, whose
// numbers are those of ECMA-376 §18.8.30, it gives only what kind of time they show.
func (s *sheet) format(cell string) string {
	index, _ := s.file.GetCellStyle(s.name, cell)
	format, known := s.formats[index]
	if known {
		return format
	}
	switch style, err := s.file.GetStyle(index); {
	case err != nil:
	case style.CustomNumFmt != nil:
		format = formatLiterals.ReplaceAllString(strings.ToLower(*style.CustomNumFmt), "")
	case style.NumFmt == 46:
		format = "[h]"
	case style.NumFmt >= 14 && style.NumFmt <= 17, style.NumFmt == 22, style.NumFmt >= 27 && style.NumFmt <= 31, style.NumFmt >= 50 && style.NumFmt <= 58:
		format = "d"
	case style.NumFmt >= 18 && style.NumFmt <= 21, style.NumFmt >= 32 && style.NumFmt <= 36, style.NumFmt == 45, style.NumFmt == 47:
		format = "h"
	}
	s.formats[index] = format
	return format
}
