package deploy

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestComposeAcceptsItsFile(t *testing.T) {
	for _, name := range []string{"ROUTE_PASSWORD", "SERVICE_PASSWORD", "PRODUCER_PASSWORD", "QUERIER_PASSWORD", "ADMIN_PASSWORD", "OGIVE_HTTP_TOKEN"} {
		t.Setenv(name, password)
	}
	run(t, ".", "", "docker-compose", "config", "--quiet")
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	// The program has to exist, so the test stands in for it.
	self, err := os.Executable()
	check(t, err)
	unit := filepath.Join(t.TempDir(), "ogive.service")
	check(t, os.WriteFile(unit, bytes.Replace(read(t, "ogive.service"), []byte("/usr/local/bin/ogive"), []byte(self), 1), 0o644))
	run(t, ".", "", "systemd-analyze", "verify", "--recursive-errors=no", unit)
}

func TestKubernetesObjectsSelectThePods(t *testing.T) {
	type labels struct {
		Name string `yaml:"app.kubernetes.io/name"`
	}
	selected := make(map[string]string)
	for documents := yaml.NewDecoder(bytes.NewReader(read(t, "kubernetes.yaml"))); ; {
		var object struct {
			Kind string
			Spec struct {
				Selector struct {
					Plain labels `yaml:",inline"`
					Match labels `yaml:"matchLabels"`
				}
				Template struct{ Metadata struct{ Labels labels } }
			}
		}
		err := documents.Decode(&object)
		if err == io.EOF {
			break
		}
		check(t, err)
		selected[object.Kind] = object.Spec.Selector.Plain.Name + object.Spec.Selector.Match.Name
		selected["pods"] += object.Spec.Template.Metadata.Labels.Name
	}
	for _, kind := range []string{"Deployment", "Service", "PodDisruptionBudget"} {
		if selected[kind] == "" || selected[kind] != selected["pods"] {
			t.Errorf("the %s selects %q, and the pods are labelled %q", kind, selected[kind], selected["pods"])
		}
	}
}
