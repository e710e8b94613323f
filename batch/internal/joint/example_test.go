package joint_test

import (
	"context"
	"fmt"

	"github.com/ogive-project/ogive/batch/feature"
	"github.com/ogive-project/ogive/batch/internal/joint"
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
	data := joint.Data{
		X: new(feature.Matrix), Set: set, Targets: spec.Target,
		Y: [][]float64{rows.Find("y1").Numbers, rows.Find("y2").Numbers},
	}
	set.Encode(data.X, rows, nil)
	model, err := joint.Fit(context.Background(), data, joint.Options{Spec: spec.WithDefaults()})
	if err != nil {
		panic(err)
	}
	var d schemas.Description
	model.Describe(&d)
	fmt.Println(d.Copula.Family, d.Copula.Calibration)
	fmt.Println(d.Copula.Summary)
	// Output:
	// clayton constant
	// y1 and y2 move together (τ = 0.50), about equally whatever the features. Their extremes tend to come together when both are low.
}
