package hadoopconf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// maxFiles ends a circle of includes.
const maxFiles, maxFileBytes = 200, 16 << 20

// element is a configuration, a property, an include or its fallback.
type element struct {
	XMLName xml.Name
	Name    string `xml:"name"`
	Value   string `xml:"value"`
	Final   string `xml:"final"`
	// Hadoop 3 takes those as attributes too.
	NameAttr  string    `xml:"name,attr"`
	ValueAttr string    `xml:"value,attr"`
	FinalAttr string    `xml:"final,attr"`
	Href      string    `xml:"href,attr"`
	Children  []element `xml:",any"`
}

// reader reads one file with those that it includes.
type reader struct {
	set   func(key, value string, final bool)
	files int
}

func (r *reader) readFile(path string) error {
	top, err := r.parse(path)
	if err != nil {
		return err
	}
	return r.take(path, top)
}

func (r *reader) parse(path string) (top element, err error) {
	if r.files++; r.files > maxFiles {
		return top, fmt.Errorf("%s: over %d files are included; does one include itself?", path, maxFiles)
	}
	file, err := os.Open(path)
	if err != nil {
		return top, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return top, err
	} else if len(text) > maxFileBytes {
		return top, fmt.Errorf("%s: it is larger than %d MiB", path, maxFileBytes>>20)
	}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = decodeCharset
	switch err := decoder.Decode(&top); {
	case errors.Is(err, io.EOF):
		return top, fmt.Errorf("%s: it has no <configuration>", path)
	case err != nil:
		return top, fmt.Errorf("%s: %w", path, err)
	}
	return top, nil
}

func decodeCharset(name string, text io.Reader) (io.Reader, error) {
	switch strings.ToLower(name) {
	case "utf8", "us-ascii", "ascii":
		return text, nil
	case "iso-8859-1", "latin1", "windows-1252":
		return charmap.Windows1252.NewDecoder().Reader(text), nil
	}
	return nil, errors.New("save it as UTF-8")
}

// take sets the properties in e, which is part of the file at path.
func (r *reader) take(path string, e element) error {
	switch e.XMLName.Local {
	case "property":
		final := strings.TrimSpace(cmp.Or(e.Final, e.FinalAttr)) == "true"
		r.set(strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)), cmp.Or(e.Value, e.ValueAttr), final)
		return nil
	case "include":
		included, err := r.include(path, e.Href)
		hasFallback := len(e.Children) > 0 && e.Children[0].XMLName.Local == "fallback"
		if _, unreadable := errors.AsType[*fs.PathError](err); !unreadable || !hasFallback {
			if err != nil {
				return fmt.Errorf("%s includes %q: %w", path, e.Href, err)
			}
			return r.take(included.path, included.top)
		}
	}
	for _, child := range e.Children {
		if err := r.take(path, child); err != nil {
			return err
		}
	}
	return nil
}

type includedFile struct {
	path string
	top  element
}

func (r *reader) include(from, href string) (file includedFile, err error) {
	file.path = href
	if link, err := url.Parse(href); err == nil && link.Scheme != "" && link.Scheme != "file" {
		return file, errors.New("only local files are read")
	} else if err == nil {
		file.path = cmp.Or(link.Path, link.Opaque)
	}
	if !filepath.IsAbs(file.path) {
		file.path = filepath.Join(filepath.Dir(from), file.path)
	}
	file.top, err = r.parse(file.path)
	return file, err
}
