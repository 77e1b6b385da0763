package config

import (
	"time"

	units "dfsctl/tui/text"
)

// ParseSize is text.ParseSize.
func ParseSize(typed string) (int64, error) { return units.ParseSize(typed) }

// FormatSize is text.FormatSize.
func FormatSize(bytes int64) string { return units.FormatSize(bytes) }

// ParseDuration is text.ParseDuration.
func ParseDuration(typed string) (time.Duration, error) { return units.ParseDuration(typed) }

// FormatDuration is text.FormatDuration.
func FormatDuration(d time.Duration) string { return units.FormatDuration(d) }
