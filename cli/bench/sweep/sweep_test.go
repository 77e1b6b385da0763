package sweep

import (
	"io"
	"slices"
	"testing"
)

func TestEachStepLiesBetweenTwoPowersAndIsTheSameEveryTime(t *testing.T) {
	steps, again := Steps(8, 16), Steps(8, 16)
	if len(steps) != 18 || steps[17].Name != "16t-131072k" {
		t.Fatalf("got %d steps, up to %s", len(steps), steps[len(steps)-1].Name)
	}
	for i, step := range steps {
		least, most := slices.Min(step.Sizes), slices.Max(step.Sizes)
		if least < 1<<(10+i) || most >= 2<<(10+i) || least == most || !slices.Equal(step.Sizes, again[i].Sizes) {
			t.Errorf("%s has %d sizes from %d to %d", step.Name, len(step.Sizes), least, most)
		}
	}
}

func TestContentRepeatsTheNoise(t *testing.T) {
	if got, err := io.ReadAll(Content([]byte("abc"), 8)); err != nil || string(got) != "abcabcab" {
		t.Errorf("got %q, %v", got, err)
	}
}
