package schemas

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
)

func TestSpecReadsTheFormsThatFlagsHave(t *testing.T) {
	want := Spec{Target: Names{"a", "b"}, Ignore: Names{"c"}, WindowAge: Duration(36 * time.Hour), Support: &Interval{0, math.Inf(1)}}
	for _, body := range []string{
		`{"target":"a, b","ignore":"c","window_age":"1d12h","support":"0,inf"}`,
		`{"target":["a","b"],"ignore":["c"],"window_age":"36h","support":[0,null]}`,
	} {
		var got, packed Spec
		if err := JSON.Unmarshal([]byte(body), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", body, got, err)
		}
		b, err := MarshalMsgpack(got)
		if err := errors.Join(err, UnmarshalMsgpack(b, &packed)); err != nil || !reflect.DeepEqual(packed, want) {
			t.Errorf("MessagePack gave %+v, %v", packed, err)
		}
	}
}

func TestBadSpecsNameTheirFault(t *testing.T) {
	for body, says := range map[string]string{
		`{}`:                                              "target must",
		`{"target":"y","windw":5}`:                        "windw",
		`{"target":"y,y"}`:                                "named twice",
		`{"target":"y","features":"y"}`:                   "named twice",
		`{"target":"y","categorical":"y"}`:                "cannot be categorical",
		`{"target":"y","folds":1}`:                        "at least 2",
		`{"target":"y","window":99999999}`:                "limit",
		`{"target":"y","window":50,"min_rows":60}`:        "never be fitted",
		`{"target":"y","family":"joe"}`:                   "two targets",
		`{"target":"y","start":"normal"}`:                 "choose from",
		`{"target":"y","support":[1,0]}`:                  "below",
		`{"target":"y","refit_every":"soon"}`:             "not a duration",
		`{"target":"y","time":"t","time_zone":"Mars/Ab"}`: "unknown",
	} {
		var spec Spec
		err := JSON.Unmarshal([]byte(body), &spec)
		if err == nil {
			err = spec.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", body, err, says)
		}
	}
}

func TestSpecsAreEqualByMeaning(t *testing.T) {
	spec := Spec{Target: Names{"y"}, Features: Names{"a", "b"}}
	if !spec.Equal(Spec{Target: Names{"y"}, Features: Names{"b", "a"}, Folds: DefaultFolds, Window: DefaultWindow}) {
		t.Error("spelling out a default made a different spec")
	}
	if spec.Equal(Spec{Target: Names{"y"}, Features: Names{"a", "b"}, Folds: 3}) {
		t.Error("other folds made the same spec")
	}
}

func TestTimesInEachSpelling(t *testing.T) {
	zone := Spec{TimeZone: "America/New_York"}.Zone()
	want := time.Date(2024, 7, 1, 9, 30, 0, 0, zone)
	parser := TimeParser{Zone: zone}
	for _, text := range []string{
		"2024-07-01T13:30:00Z", "2024-07-01 09:30", "2024-07-01T09:30:00.000", "2024-07-01 15:30:00+02", "2024/7/1 9:30:00",
		"2024-07-01 13:30:00 UTC", "Jul 1, 2024 9:30 AM", "Mon, 01 Jul 2024 13:30:00 GMT", "1719840600", "1719840600000", "1719840600000000000",
	} {
		if got, ok := parser.Parse(Parse(text)); !ok || !got.Equal(want) || got.Hour() != 9 {
			t.Errorf("%s gave %v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"01/02/2024", "yesterday", "9999-01-01", "1e300", ""} {
		if got, ok := parser.Parse(Parse(text)); ok {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

func TestSpecIsTheSameInMessagePack(t *testing.T) {
	b, err := MarshalMsgpack(Spec{Target: Names{"y"}, RefitEvery: DefaultRefitEvery})
	if err != nil || !bytes.Contains(b, msgp.AppendString(nil, "5m0s")) {
		t.Errorf("the duration is no string in %q: %v", b, err)
	}
	var spec Spec
	if err := MessagePack.Unmarshal(b, &spec); err != nil || spec.RefitEvery != DefaultRefitEvery {
		t.Errorf("got %+v, %v", spec, err)
	}
	mistyped := bytes.Replace(b, []byte("refit_every"), []byte("refit_evrey"), 1)
	if err := MessagePack.Unmarshal(mistyped, &spec); !errors.Is(err, ErrBadRequest) || !strings.Contains(err.Error(), "refit_evrey") {
		t.Errorf("a mistyped field gave %v", err)
	}
}
