package client_test

import (
	"context"
	"io"
	"log"
	"slices"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire/client"
)

// exampleCluster starts real nodes in this process.
func exampleCluster() (config client.Config, stop func()) {
	t := new(exampleTest)
	cluster.Start(t, cluster.Options{}).Client(func(made *client.Config) { config = *made })
	return config, func() {
		for _, cleanup := range slices.Backward(t.cleanups) {
			cleanup()
		}
	}
}

func exampleClient() (c *client.Client, stop func()) {
	config, stopCluster := exampleCluster()
	c, err := client.New(config)
	check(err)
	return c, func() {
		c.Close()
		stopCluster()
	}
}

// exampleTest is as much of a test as a cluster needs, since an example is given none.
type exampleTest struct {
	testing.TB
	cleanups []func()
}

func (t *exampleTest) Cleanup(f func())                { t.cleanups = append(t.cleanups, f) }
func (*exampleTest) Context() context.Context          { return context.Background() }
func (*exampleTest) Helper()                           {}
func (*exampleTest) Output() io.Writer                 { return io.Discard }
func (*exampleTest) Fatal(args ...any)                 { log.Panic(args...) }
func (*exampleTest) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
func (*exampleTest) Errorf(format string, args ...any) { log.Panicf(format, args...) }
