package joint_test

import (
	"context"
	"fmt"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/pair"
	"github.com/ogive-project/ogive/copula/copulatest"
	"github.com/ogive-project/ogive/copula/family"
	"github.com/ogive-project/ogive/schemas"
)

func ExampleFit() {
	law := copulatest.Law{
		Family: family.Clayton, Features: 2, Tau: func(float64) float64 { return 0.5 },
		Margins: [2]copulatest.Margin{copulatest.Normal, copulatest.Normal},
	}
	rows, _ := law.Draw(500, 1)
	spec := schemas.Spec{Target: schemas.Names{"y1", "y2"}, Margins: "gp"}
	set, err := feature.Infer(spec, rows, nil)
	if err != nil {
		panic(err)
	}
	data := pair.Data{
		X: new(feature.Matrix), Set: set, Targets: [2]string(spec.Target),
		Y: [2][]float64{rows.Find("y1").Numbers, rows.Find("y2").Numbers},
	}
	set.Encode(data.X, rows, nil)
	model, err := pair.Fit(context.Background(), data, pair.Options{Spec: spec.WithDefaults()})
	if err != nil {
		panic(err)
	}
	chosen, _ := model.Describe()
	tau, _, _ := model.NewEvaluator().At(data.X.Row(0)).Tau()
	fmt.Printf("%s, %s, τ = %.1f\n", chosen.Family, chosen.Calibration, tau)
	// Output: clayton, constant, τ = 0.5
}
