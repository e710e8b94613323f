//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
)

// diskLoad writes often enough that some write meets the end of the disk.
var diskLoad = loadShape{models: 4, window: 1000, refitRows: 2000, batchRows: 100, interval: 20 * time.Millisecond}

func mount(args ...string) error {
	if out, err := exec.Command("mount", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("this check mounts a tmpfs, so run it as root or under `unshare --map-root-user --mount`: %w: %s", err, out)
	}
	return nil
}

// checkDisk runs the embedded server on a tmpfs. Under load it twice fills that from
// outside, and then starts again on one that is far smaller than what the streams reserve.
func checkDisk(ctx context.Context, w *workspace, v *verdict) (err error) {
	folder := w.path("data")
	if err := errors.Join(os.Mkdir(folder, 0o700), mount("-t", "tmpfs", "-o", "size=96m", "tmpfs", folder)); err != nil {
		return err
	}
	defer func() {
		w.killAll()
		err = errors.Join(err, exec.Command("umount", folder).Run())
	}()
	s, err := startSingle(ctx, w)
	if err != nil {
		return err
	}
	defer s.nc.Close()
	l, err := startLoad(ctx, s.nc, diskLoad)
	if err != nil {
		return err
	}
	for _, restart := range []bool{false, true} {
		if err := s.overfill(ctx, w, v, l, restart); err != nil {
			return err
		}
	}

	l.excused.Add(1)
	s.kill()
	used, err := folderBytes(folder)
	if err == nil {
		err = mount("-o", fmt.Sprint("remount,size=", used+16<<20), folder)
	}
	if err == nil {
		err = startAll(ctx, ogiveReady, s.process)
	}
	if err != nil {
		return err
	}
	l.excused.Add(1)
	v.timed(ctx, "shrunken disk: ingest goes on", 15*time.Second, func() error { return l.awaitProgress(ctx) })
	v.addOutcome(w.command(ctx, s.url, "create", "new", "--target", "y"), "shrunken disk: a model is created", "yes", "yes")
	return l.audit(ctx, v, s.nc)
}

// overfill takes all of the disk for a while, in which it may also restart the process.
func (s *single) overfill(ctx context.Context, w *workspace, v *verdict, l *load, restart bool) error {
	const spare = "spare"
	what := "full disk: "
	if err := create(ctx, s.nc, spare, diskLoad.spec(spare)); err != nil {
		return err
	}
	filler := filepath.Join(s.data, "filler")
	if restart {
		what = "started on a full disk: "
		l.excused.Add(1)
		s.kill()
	}
	if err := os.WriteFile(filler, make([]byte, 96<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("the disk did not fill: %v", err)
	}
	if restart {
		if err := startAll(ctx, ogiveReady, s.process); err != nil {
			return err
		}
		l.excused.Add(1)
	}
	v.timed(ctx, what+"producers are refused", 5*time.Second, func() error { return s.refusesRows(ctx, spare) })
	v.timed(ctx, what+"/readyz fails", 5*time.Second, func() error { return s.probe(http.StatusServiceUnavailable) })
	v.addOutcome(w.command(ctx, s.url, "delete", spare), what+"a model is deleted", "yes", "yes")
	if _, err := askInfo(s.nc, spare, 5*time.Second); !errors.Is(err, schemas.ErrUnknownModel) {
		return fmt.Errorf("the info of a deleted model gives %v", err)
	}
	pause(ctx, 2*time.Second)
	if err := os.Remove(filler); err != nil {
		return err
	}
	v.timed(ctx, what+"ingest resumes", 15*time.Second, func() error { return l.awaitProgress(ctx) })
	v.timed(ctx, what+"/readyz passes again", 10*time.Second, func() error { return s.probe(http.StatusOK) })
	return nil
}

// refusesRows returns an error unless both NATS and HTTP refuse a row, and say why.
func (s *single) refusesRows(ctx context.Context, model string) error {
	js, err := jetstream.New(s.nc, jetstream.WithDefaultTimeout(time.Second))
	if err != nil {
		return err
	}
	_, err = js.Publish(ctx, subjects.Observe(model), []byte(`{"y":1}`))
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		return fmt.Errorf("a publish gives %v", err)
	}
	reply, err := s.post(model, `{"y":1}`)
	if err == nil && (reply.Error == nil || !strings.Contains(reply.Error.Message, "disk")) {
		err = fmt.Errorf("HTTP gives %v", reply.Error)
	}
	return err
}
