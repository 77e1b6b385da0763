package upgrade

import (
	"testing"

	"dfsctl/cli/internal/golden"
)

func TestStatus(t *testing.T) { golden.JSON(t, printProgress) }

func TestFinalize(t *testing.T) { golden.JSON(t, printFinalized) }
