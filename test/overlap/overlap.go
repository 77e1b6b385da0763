// Package overlap is for tests that spend most of their time waiting for nodes.
package overlap

import (
	"flag"
	"runtime"
	"strconv"
)

// least is enough to keep two cores busy. More would only make each test slower.
const least = 4

// Allow lets more parallel tests run at once than a small machine has cores. Call it in TestMain; -parallel overrides it.
func Allow() {
	if err := flag.Set("test.parallel", strconv.Itoa(max(least, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
}
