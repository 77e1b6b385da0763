package inspect

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/unpack"
	"dfsctl/wire/client"
)

// Cat prints the content of each file.
func Cat(j *batch.Job, paths []string) error {
	readEach(j, paths, func(_ batch.Item, reader *client.Reader) error {
		_, err := reader.WriteTo(j.Stdout)
		return err
	})
	return nil
}

// Text prints the content of each file, decompressed.
func Text(j *batch.Job, paths []string) error {
	readEach(j, paths, func(file batch.Item, reader *client.Reader) error { return unpack.Copy(j.Stdout, reader, file.Name) })
	return nil
}

// read calls use with the open file, and reports what goes wrong.
func read(j *batch.Job, file batch.Item, use func(*client.Reader) error) bool {
	reader, err := j.DFS.Open(j.Ctx, file.Path)
	if !j.OK(file.Shown, err) {
		return false
	}
	defer reader.Close()
	return j.ReadOK(file.Shown, use(reader))
}

// readEach is read for each of args, and fetches small files ahead.
func readEach(j *batch.Job, args []string, use func(batch.Item, *client.Reader) error) {
	files := slices.Collect(j.EachFile(args))
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	for reader, err := range j.DFS.OpenEach(j.Ctx, paths) {
		if j.Stopped() {
			return
		}
		if j.OK(files[0].Shown, err) {
			j.ReadOK(files[0].Shown, use(files[0], reader))
		}
		files = files[1:]
	}
}

// readWithHeadings is read for each of args. If they are several, each gets a heading.
func readWithHeadings(j *batch.Job, args []string, use func(*client.Reader) error) {
	files := slices.Collect(j.EachFile(args))
	for i, file := range files {
		if len(files) > 1 && !j.Quiet && !j.Stopped() {
			j.Printf("%s==> %s <==\n", "\n"[:min(i, 1)], j.Text(file.Shown))
		}
		read(j, file, use)
	}
}
