package bykey_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/ogive-project/ogive/online/internal/bykey"
	"github.com/ogive-project/ogive/schemas"
)

func TestTheKeysUsedLongestAgoAreEvicted(t *testing.T) {
	var m bykey.Map[int]
	for i := range schemas.MaxKeys + 1 {
		*m.Use(strconv.Itoa(i), int64(i)) = i
	}
	m.Use("0", schemas.MaxKeys+1)
	evicted := m.Trim()
	if m.Len() > schemas.MaxKeys || m.Len()+len(evicted) != schemas.MaxKeys+1 || evicted[0] != "1" || m.Get("1") != nil || m.Get("0") == nil {
		t.Errorf("%d keys are left, and the first of %d evicted is %q", m.Len(), len(evicted), evicted[0])
	}
}

func TestAMapIsStoredWhole(t *testing.T) {
	var m, again bykey.Map[int]
	for i := range 50 {
		*m.Use(strconv.Itoa(i), int64(i/10)) = i
	}
	first, _ := schemas.MarshalMsgpack(m)
	if err := schemas.UnmarshalMsgpack(first, &again); err != nil {
		t.Fatal(err)
	}
	if second, _ := schemas.MarshalMsgpack(again); !bytes.Equal(first, second) || *again.Get("42") != 42 || again.Row("42") != 4 {
		t.Error("the map changed in storage")
	}
}
