package output

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestTextIsNeverAFormula(t *testing.T) {
	got := string(AppendLine(nil, []string{"=cmd()", "-1.5", "-1+2", "@a", "\t=b", `say "a,b"`, "a;=b", ""}, []float64{0.1, math.NaN(), math.Inf(-1), 1e-30}))
	const want = "'=cmd(),-1.5,'-1+2,'@a,\"'\t=b\",\"say \"\"a,b\"\"\",\"a;=b\",,0.1,,-Inf,1e-30\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	folder := t.TempDir()
	path, link := filepath.Join(folder, "model"), filepath.Join(folder, "link")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Chmod(path, 0o660), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		inputs  []string
		failure error
		want    string
	}{{nil, io.ErrUnexpectedEOF, "old"}, {[]string{path}, nil, "old"}, {nil, nil, "new"}} {
		err := Write(link, nil, c.inputs, func(w io.Writer) error {
			io.WriteString(w, "new")
			return c.failure
		})
		content, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(folder)
		if string(content) != c.want || (err == nil) != (c.want == "new") || len(entries) != 2 {
			t.Errorf("%+v: the file holds %q among %d entries, with error %v", c, content, len(entries), err)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("the file's permissions changed: %v, %v", info, err)
	}
}

func TestStandardOutputByAnotherNameKeepsAppending(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	stdout, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	io.WriteString(stdout, "old ")
	err = Write(path, stdout, nil, func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return err
	})
	if content, _ := os.ReadFile(path); string(content) != "old new" || err != nil {
		t.Errorf("the file holds %q, with error %v", content, err)
	}
}
