package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// backupAttempts allows for failovers while the image is on its way.
const backupAttempts = 3

// BackUpToStdout writes a verified backup to the standard output. It connects the job itself.
func BackUpToStdout(j *shell.Job) error {
	if j.StdoutIsTerminal || j.JSON {
		return shell.Usagef("a backup is binary, so it cannot be printed on a terminal or as JSON; name a file, or redirect the output without --json")
	}
	return withBackup(j, os.TempDir(), func(file *os.File, image *checkpoint.Image) error {
		// Whoever reads may take long, or have this process killed.
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
		_, err := io.Copy(j.Stdout, io.NewSectionReader(file, 0, image.Size))
		return err
	})
}

// BackUpToFile saves a verified backup as target or, if that is a directory, under a new name in it.
// It returns the file's name. An existing file is replaced only with force. It connects the job itself.
func BackUpToFile(j *shell.Job, target string, force bool) (saved string, image *checkpoint.Image, err error) {
	dir, name := filepath.Split(target)
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		dir, name = strings.TrimSuffix(target, "/")+"/", ""
	} else if err := checkVacant(target, force); err != nil {
		return "", nil, err
	}
	err = withBackup(j, cmp.Or(dir, "."), func(file *os.File, verified *checkpoint.Image) error {
		if image = verified; name == "" {
			target = dir + fmt.Sprintf("dfsctl-%s-%d.backup", time.Now().UTC().Format("20060102T150405.000Z"), image.TxID)
		}
		return publish(file, target, force)
	})
	return target, image, err
}

func checkVacant(target string, force bool) error {
	switch info, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return wire.Exists.Errorf(`it is not a regular file; name another, or give "-" for standard output`).At(target)
	case !force:
		return shell.Advised{Reason: wire.Exists.At(target), Advice: "give -f to replace it"}
	}
	return nil
}

// withBackup gives use a verified backup in a private file in dir, whose name lasts only until use returns.
func withBackup(j *shell.Job, dir string, use func(*os.File, *checkpoint.Image) error) error {
	if err := j.Connect(); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".dfsctl-backup-*"+disk.AsideSuffix)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return wire.Failed.Errorf("cannot write there: %v", failure.Err).At(dir)
	} else if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	sent, err := fetch(j, file)
	if err != nil {
		return err
	}
	image, err := checkpoint.ReadImage(disk.OS{}, file.Name())
	if err == nil && (image.Cluster != sent.Cluster || image.TxID != sent.TxID) {
		err = wire.Corrupt.Errorf("it ends at transaction %d, not %d", image.TxID, sent.TxID)
	}
	if err != nil {
		return fmt.Errorf("the copy failed its verification, and was not kept: %w", err)
	}
	if j.Ctx.Err() != nil {
		return j.Ctx.Err()
	}
	return use(file, image)
}

func fetch(j *shell.Job, file *os.File) (wire.ImageInfo, error) {
	meter := j.Meter("backup", text.Size)
	defer meter.Stop()
	for attempt := 1; ; attempt++ {
		if err := file.Truncate(0); err != nil {
			return wire.ImageInfo{}, err
		}
		image, err := j.DFS.Backup(j.Ctx, io.MultiWriter(io.NewOffsetWriter(file, 0), meter))
		switch {
		case wire.KindOf(err) != wire.NoAnswer:
			return image, err
		case attempt == backupAttempts || j.Ctx.Err() != nil:
			return image, shell.WithCode(shell.ExitUnavailable, err)
		}
	}
}

// publish gives the file its name, durably.
func publish(file *os.File, target string, force bool) error {
	if err := file.Sync(); err != nil {
		return err
	}
	// A link cannot replace a file that has appeared meanwhile, but not every file system has links.
	if force || os.Link(file.Name(), target) != nil {
		if err := checkVacant(target, force); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), target); err != nil {
			return err
		}
	}
	dir, _ := filepath.Split(target)
	return disk.OS{}.SyncDir(cmp.Or(dir, "."))
}
