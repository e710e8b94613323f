package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDensityIsComparedWithTheBestRecordedPeer(t *testing.T) {
	folder := t.TempDir()
	files := map[string]string{"recorded.csv": "dataset,peer,crps\nline,oracle,0.001\nline,fair,10\nline,poor,20\nother,best,0.1\n"}
	for seed, part := range []string{"line.train.csv", "line.test.csv"} {
		rows := growthRows(60, 4, uint64(seed))
		files[part] = "y,x\n"
		for i, y := range rows.Columns[0].Numbers {
			files[part] += fmt.Sprintf("%g,%g\n", y, rows.Columns[1].Numbers[i])
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	b := densityBench{dataSets: dataSets{folder: folder}, recorded: filepath.Join(folder, "recorded.csv"), references: []string{"oracle"}, large: 1000}
	b.spec.Learner = "lasso"
	results, err := b.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := b.report(&out, results); err != nil {
		t.Fatal(err)
	}
	crps := results[0].scores.CRPS
	if want := fmt.Sprintf("| line | 60 | %s | %s |", figure(crps, 4), figure(crps/10, 3)); !(crps > 0) ||
		!strings.Contains(out.String(), want) || !strings.Contains(out.String(), "| fair |") {
		t.Errorf("want a line that starts %q and ends with the peer \"fair\", got\n%s", want, &out)
	}
}
