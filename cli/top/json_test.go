package top

import (
	"testing"

	"dfsctl/cli/internal/golden"
)

func TestTop(t *testing.T)  { golden.JSON(t, printRow) }
func TestCap(t *testing.T)  { golden.JSON(t, announce) }
func TestCaps(t *testing.T) { golden.JSON(t, printCaps) }
