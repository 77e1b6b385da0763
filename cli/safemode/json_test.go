package safemode

import (
	"testing"

	"dfsctl/cli/internal/golden"
)

func TestShow(t *testing.T) { golden.JSON(t, show) }
