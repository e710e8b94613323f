package main

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed peers/*.py peers/*.R
var peerScripts embed.FS

// interpreters holds the program that runs a peer's script, by its extension.
var interpreters = map[string]*string{
	".py": root.PersistentFlags().String("python", "python3", "the Python that has the peers' packages"),
	".R":  root.PersistentFlags().String("rscript", "Rscript", "the R that has the peers' packages"),
}

// runPeer runs a script of the folder peers on one thread, and decodes the JSON
// that it prints into result. The script times its own work.
func runPeer(ctx context.Context, script string, result any, args ...string) error {
	folder, err := os.MkdirTemp("", "ogive-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, peerScripts); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, *interpreters[filepath.Ext(script)], append([]string{filepath.Join(folder, "peers", script)}, args...)...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, result)
	}
	if err != nil {
		return fmt.Errorf("peer %s, run by %s: %w", script, cmd.Path, err)
	}
	return nil
}
