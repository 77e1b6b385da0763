package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

func Example() {
	config, stop := exampleCluster() // a program gives its NameNodes, and wire.LoadCredentials(dir)
	defer stop()
	c, err := client.New(config)
	check(err)
	defer c.Close()
	ctx := context.Background()

	_, err = c.Put(ctx, "/logs/today", strings.NewReader("all is well\n"), client.CreateOptions{})
	check(err)

	r, err := c.Open(ctx, "/logs/today")
	check(err)
	defer r.Close()
	_, err = io.Copy(os.Stdout, r)
	check(err)

	for entry, err := range c.List(ctx, "/logs") {
		check(err)
		fmt.Println(entry.Name, entry.Size)
	}

	_, err = c.Stat(ctx, "/logs/tomorrow")
	fmt.Println(errors.Is(err, fs.ErrNotExist), errors.Is(err, wire.NotFound))
	// Output:
	// all is well
	// today 12
	// true true
}

func ExampleClient_FS() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()
	for _, name := range []string{"/site/index.html", "/site/css/main.css"} {
		_, err := c.Put(ctx, name, strings.NewReader("this is "+name), client.CreateOptions{})
		check(err)
	}

	site := c.FS(ctx, "/site")
	check(fs.WalkDir(site, ".", func(name string, _ fs.DirEntry, err error) error {
		fmt.Println(name)
		return err
	}))
	page, err := fs.ReadFile(site, "index.html")
	check(err)
	fmt.Println(string(page))
	// Output:
	// .
	// css
	// css/main.css
	// index.html
	// this is /site/index.html
}

func ExampleWriter_Sync() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()

	w, err := c.Create(ctx, "/journal", client.CreateOptions{})
	check(err)
	defer w.Abort() // does nothing after Close
	fmt.Fprintln(w, "first")
	check(w.Sync())

	status, err := c.Stat(ctx, "/journal")
	check(err)
	fmt.Println(status.Size, "bytes are durable; open:", status.Open)
	check(w.Close())
	// Output: 6 bytes are durable; open: true
}

func ExampleClient_Stage() {
	c, stop := exampleClient()
	defer stop()
	ctx := context.Background()

	stage, err := c.Stage(ctx, "/table/day=7")
	check(err)
	defer stage.Close()
	for _, name := range []string{"part-0", "part-1"} {
		_, err := c.Put(ctx, stage.Path()+"/"+name, strings.NewReader("rows"), client.CreateOptions{})
		check(err)
	}

	table := c.FS(ctx, "/table")
	fmt.Println(fs.Glob(table, "day=*/*"))
	check(stage.Publish(ctx))
	fmt.Println(fs.Glob(table, "day=*/*"))
	// Output:
	// [] <nil>
	// [day=7/part-0 day=7/part-1] <nil>
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
