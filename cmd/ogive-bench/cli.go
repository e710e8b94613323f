//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

func init() {
	cmd := &cobra.Command{
		Use:   "cli OGIVE",
		Short: "Time each command of the binary OGIVE on small and large files",
		Args:  cobra.ExactArgs(1),
	}
	rows := cmd.Flags().Int("rows", 50_000, "rows of the large file; two targets get a tenth, and predict and import also get 20 times as many")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		binary, err := exec.LookPath(args[0])
		if err == nil {
			binary, err = filepath.Abs(binary)
		}
		if err != nil {
			return err
		}
		folder, err := os.MkdirTemp("", "ogive-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		b := &cliBench{binary: binary, folder: folder, table: newTable("Command", "Targets", "Rows", "Wall s", "CPU s", "Wall µs a row", "Peak MB")}
		if err := b.all(cmd.Context(), *rows); err != nil {
			return err
		}
		return b.table.print(cmd.OutOrStdout())
	}
	root.AddCommand(cmd)
}

// cliBench runs commands in a folder of its own. Their CPU and memory leave out the server's.
type cliBench struct {
	binary, folder, server string
	table                  *table
}

// cliCase is a file of that many rows, and the commands to time on it. $S stands for
// the spec flags, and $M for a name of the case's own. A command that reads rows.csv
// also gets its time a row.
type cliCase struct {
	targets, rows int
	commands      []string
}

func (b *cliBench) all(ctx context.Context, large int) error {
	each := []string{
		"fit rows.csv $S --out m.ogive", "describe m.ogive", "query --model m.ogive x1=0.5", "predict m.ogive rows.csv", "evaluate m.ogive rows.csv",
		"report m.ogive rows.csv --out m.html", "create $M $S", "import $M rows.csv", "refit $M --wait", "query $M x1=0.5", "info $M", "list",
		"export $M --out e.ogive", "delete $M",
	}
	replayed := append([]string{"backtest rows.csv $S"}, each...)
	server, err := serve(ctx, b.binary, "--listen", "127.0.0.1:0", "--data", filepath.Join(b.folder, "data"))
	if err != nil {
		return err
	}
	defer server.stop(syscall.SIGTERM)
	b.server = server.nats
	for i, c := range []cliCase{
		{2, 500, each}, {2, large / 10, each}, {1, 1000, replayed}, {1, large / 5, replayed[:1]}, {1, large, each},
		{1, 20 * large, []string{"predict m.ogive rows.csv", "create $M $S", "import $M rows.csv", "import $M rows.csv", "delete $M"}},
	} {
		if err := cliWriteRows(filepath.Join(b.folder, "rows.csv"), c.rows); err != nil {
			return err
		}
		spec := []string{"--target y --ignore z", "--target y,z"}[c.targets-1]
		names := strings.NewReplacer("$S", spec, "$M", fmt.Sprint("m", i))
		for k, command := range c.commands {
			label := strings.NewReplacer(" $S", "", " $M", "").Replace(command)
			if label = strings.Join(cliWords.FindAllString(label, -1), ""); k > 0 && command == c.commands[k-1] {
				label += ", again"
			}
			if err := b.time(ctx, label, names.Replace(command), c); err != nil {
				return err
			}
		}
	}
	return nil
}

// cliWords matches the parts of a command that tell it from the others.
var cliWords = regexp.MustCompile(`^\w+| --wait| --model`)

func (b *cliBench) time(ctx context.Context, label, line string, c cliCase) error {
	notef("%s, %d rows", line, c.rows)
	var stderr strings.Builder
	cmd, start := exec.CommandContext(ctx, b.binary, strings.Fields(line)...), time.Now()
	// An environment of one variable keeps the user's own credentials out.
	cmd.Dir, cmd.Env, cmd.Stderr = b.folder, []string{"NATS_URL=" + b.server}, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", line, err, &stderr)
	}
	wall, state := time.Since(start).Seconds(), cmd.ProcessState
	perRow := math.NaN()
	if strings.Contains(line, "rows.csv") {
		perRow = 1e6 * wall / float64(c.rows)
	}
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes
		peak /= 1024
	}
	b.table.add(label, fmt.Sprint(c.targets), fmt.Sprint(c.rows), figure(wall, 2), figure((state.UserTime()+state.SystemTime()).Seconds(), 2), figure(perRow, 2), figure(peak, 2))
	return nil
}

// cliWriteRows writes nine numbers and a category, and two dependent targets whose level
// and spread they move.
func cliWriteRows(path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w, rng := bufio.NewWriter(file), rand.New(rand.NewPCG(uint64(rows), 1))
	fmt.Fprintln(w, "x1,x2,x3,x4,x5,x6,x7,x8,x9,kind,y,z")
	for range rows {
		var x [9]float64
		for j := range x {
			x[j] = rng.Float64()
			fmt.Fprintf(w, "%.5f,", x[j])
		}
		kind, shared := rng.IntN(8), rng.NormFloat64()
		y := 10*math.Sin(3*x[0]*x[1]) + 5*x[2] + float64(kind) + (0.5+x[3])*shared
		z := 4*x[4] + x[0]*shared + 0.7*rng.NormFloat64()
		fmt.Fprintf(w, "k%d,%.4f,%.4f\n", kind, y, z)
	}
	return w.Flush()
}
