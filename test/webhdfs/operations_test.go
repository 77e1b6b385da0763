package webhdfs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/test/cluster"
)

const (
	yes = `200 {"boolean":true}`
	no  = `200 {"boolean":false}`
)

func TestOperationsAnswerAsHDFSDoes(t *testing.T) {
	s := start(t, cluster.Options{})
	for _, name := range []string{"a", "b", "c", "gone"} {
		s.put("/ann/"+name, []byte("this is "+name))
	}
	s.put("/ann/big", random(2*mib+5))
	ann := s.ann()
	for _, step := range [][]string{
		{"GET /ann/a?op=GETFILESTATUS", `"type":"FILE"`, `"length":9`, `"permission":"644"`, `"pathSuffix":""`, `"owner":"ann"`, `"replication":3`},
		{"GET ?op=getfilestatus", `"type":"DIRECTORY"`},
		{"GET /ann/?OP=LISTSTATUS", `"pathSuffix":"a"`, `"pathSuffix":"gone"`},
		{"GET /ann/a?op=LISTSTATUS", `"pathSuffix":""`},
		{"GET /ann/a?op=LISTSTATUS_BATCH", `"pathSuffix":""`, `"remainingEntries":0`},
		{"GET /ann/x?op=GETFILESTATUS", "404 ", "java.io.FileNotFoundException", `"File does not exist: /ann/x"`},
		{"GET /ann/a/x?op=GETFILESTATUS", "404 ", `"File does not exist: /ann/a/x"`},
		{"GET /ann/x/y?op=GETCONTENTSUMMARY", "404 ", `"File does not exist: /ann/x/y"`},
		{"GET /ann/x?op=LISTSTATUS", "404 ", `"File /ann/x does not exist."`},
		{"GET /ann?op=GETCONTENTSUMMARY", `"directoryCount":1`, `"fileCount":5`, `"quota":-1`, `"spaceQuota":-1`},
		{"GET /?op=GETHOMEDIRECTORY", `{"Path":"/user/ann"}`},
		{"GET /ann?op=GETTRASHROOT", `{"Path":"/user/ann/.Trash"}`},
		{"GET /?op=GETSERVERDEFAULTS", `"blockSize":1048576`, `"trashInterval":0`},
		{"GET /ann/a?op=GETFILECHECKSUM", `"algorithm":"MD5-of-0MD5-of-512CRC32C"`, `"bytes":"000002000000000000000000`, `"length":28`},
		{"GET /ann/big?op=GETFILEBLOCKLOCATIONS&offset=2097152", `"BlockLocation":[{"cachedHosts":[],"corrupt":false,"hosts":["127.0.0.1",`, `"length":5`, `"/rack1/127.0.0.1:`},
		{"GET /ann/big?op=GET_BLOCK_LOCATIONS&offset=1048576&length=1", `"fileLength":2097157`, `"startOffset":1048576}]`},
		{"GET /ann/a?op=CHECKACCESS&fsaction=rw-", "200 "},
		{"GET /?op=CHECKACCESS&fsaction=-w-", "403 ", "AccessControlException", `"message":"Permission denied`},

		{"GET /ann/a?op=OPEN&offset=5&length=2", "200 is"},
		{"GET /ann/a?op=OPEN&offset=1&data=true&offset=5", "200 is a"},
		{"GET /ann/a?op=OPEN&offset=9", "200 "},
		{"GET /ann/a?op=OPEN&offset=10", "400 "},
		{"GET /ann?op=OPEN", "404 ", `"Path is not a file: /ann"`},
		{"GET /ann/a?op=OPEN&noredirect=true&password=p", `{"Location":"` + ann.base + `/ann/a?data=true&op=OPEN&ticket=`},
		{"GET /ann/x?op=OPEN&noredirect=true", "404 "},

		{"PUT /ann/d/e?op=MKDIRS&permission=700", yes},
		{"PUT /ann/d/e?op=MKDIRS", yes},
		{"GET /ann/d/e?op=GETFILESTATUS", `"permission":"700"`},
		{"GET /ann/d/e?op=LISTSTATUS", `{"FileStatuses":{"FileStatus":[]}}`},
		{"GET /ann/d/e?op=LISTSTATUS_BATCH", `"FileStatus":[]`},
		{"PUT /ann/a?op=MKDIRS", "403 ", "FileAlreadyExistsException", `"Path is not a directory: /ann/a"`},
		{"PUT /ann/a/x?op=MKDIRS", "403 ", "ParentNotDirectoryException"},
		{"PUT /ann/a?op=CREATE&noredirect=true", "403 ", "FileAlreadyExistsException"},
		{"PUT /ann/a?op=CREATE&data=true", "403 ", "FileAlreadyExistsException", `"/ann/a already exists"`},
		{"PUT /ann/d?op=CREATE&overwrite=true", "403 ", "FileAlreadyExistsException"},
		{"PUT /ann/x/y?op=CREATE&createparent=false", "404 "},
		{"PUT /ann/%C3%BC%20+%25%3F;=?op=CREATE&permission=600&replication=2&blocksize=2097152&createflag=CREATE&buffersize=4096", "201 "},
		{"GET /ann?op=LISTSTATUS", `"pathSuffix":"ü +%?;=","permission":"600","replication":2`, `"blockSize":2097152`},
		{"POST /ann/x?op=APPEND", "404 "},

		{"PUT /ann/x?op=RENAME&destination=/ann/y", no},
		{"PUT /ann/a?op=RENAME&destination=/ann/b", no},
		{"PUT /ann/a?op=RENAME&destination=/ann/x/y", no},
		{"PUT /ann/d?op=RENAME&destination=/ann/d/e", no},
		{"PUT /?op=RENAME&destination=/ann", no},
		{"PUT /ann/a?op=RENAME&destination=/ann/a", yes},
		{"PUT /ann/a?op=RENAME&destination=/ann", yes},
		{"PUT /ann/a?op=RENAME&destination=/", "403 "},
		{"PUT /ann/a?op=RENAME&destination=/ann/d", yes},
		{"PUT /ann/d/a?op=RENAME&destination=/ann/b&renameoptions=NONE", "403 ", "FileAlreadyExistsException"},
		{"PUT /ann/d/a?op=RENAME&destination=/ann/b&renameoptions=OVERWRITE", "200 "},
		{"POST /ann/b?op=CONCAT&sources=/ann/c", "200 "},
		{"POST /ann/b?op=TRUNCATE&newlength=13", yes},
		{"GET /ann/b?op=OPEN", "200 this is athis"},

		{"PUT /ann/b?op=SETPERMISSION&permission=0640", "200 "},
		{"PUT /ann/b?op=SETTIMES&modificationtime=1000&accesstime=2000", "200 "},
		{"PUT /ann/b?op=SETTIMES&modificationtime=-1&accesstime=3000", "200 "},
		{"PUT /ann/b?op=SETREPLICATION&replication=2", yes},
		{"PUT /ann/d?op=SETREPLICATION&replication=2", no},
		{"PUT /ann/b?op=SETOWNER&group=dev", "200 "},
		{"PUT /ann/b?op=SETOWNER&owner=bob", "403 "},
		{"GET /ann/b?op=GETFILESTATUS", `"permission":"640"`, `"modificationTime":1000`, `"accessTime":3000`, `"replication":2`},

		{"DELETE /ann/d?op=DELETE", "403 ", "PathIsNotEmptyDirectoryException"},
		{"DELETE /ann/d?op=DELETE&recursive=true", yes},
		{"DELETE /ann/d?op=DELETE", no},
		{"DELETE /?op=DELETE&recursive=true", no},
		{"PUT /ann?op=CREATESNAPSHOT&snapshotname=s", `{"Path":"/ann/.snapshot/s"}`},
		{"PUT /ann/gone?op=CREATE&overwrite=true", "201 "},
		{"GET /ann/.snapshot/s/gone?op=OPEN", "200 this is gone"},

		{"GET /?op=GETECCODECS", "400 ", `Invalid value for webhdfs parameter \"op\"`, "GETECCODECS"},
		{"GET /ann/b?op=DELETE", "400 "},
		{"GET x?op=LISTSTATUS", "400 "},
		{"GET /ann/../ann?op=LISTSTATUS", "400 "},
		{"GET /ann/b?op=OPEN&offset=-1", "400 "},
		{"GET /ann/b?op=OPEN&length=%zz", "400 "},
		{"GET /ann/b?op=CHECKACCESS&fsaction=wr", "400 "},
		{"DELETE //ann/b?op=DELETE", "400 "},
		{"DELETE /ann/b?op=DELETE&recursive=yes", "400 "},
		{"POST /ann/b?op=TRUNCATE", "400 "},
		{"POST /ann/b?op=TRUNCATE&newlength=1k", "400 "},
		{"PUT /ann/b?op=SETPERMISSION", "400 "},
		{"PUT /ann/b?op=SETPERMISSION&permission=999", "400 "},
		{"PUT /ann/b?op=RENAME&destination=relative", "400 "},
		{"PUT /ann/b?op=CREATE&createflag=append,overwrite", "400 "},
		{"PUT /ann/b?op=CREATE&overwrite=true&blocksize=5", "400 "},
		{"GET /ann/b?op=OPEN", "200 this is athis"},
	} {
		ann.want(step[0], step[1:]...)
	}

	var trashed []string
	for item, err := range s.admin.Trash(t.Context()) {
		check(t, err)
		trashed = append(trashed, item.User+" "+item.Path)
	}
	if want := []string{"ann /ann/b", "ann /ann/b", "ann /ann/d", "ann /ann/gone"}; !slices.Equal(trashed, want) {
		t.Errorf("the trash has %q, want %q", trashed, want)
	}
}

func TestBytesComeBackAsTheyWereSent(t *testing.T) {
	s := start(t, cluster.Options{RealDisks: true})
	data := random(3*mib + 77)
	for scheme, c := range map[string]*caller{"https": s.ann(), "http": s.bearer("http", time.Hour, "ann")} {
		path := "/ann/" + scheme
		c.upload("PUT "+path+"?op=CREATE", data[:2*mib], http.StatusCreated)
		c.upload("POST "+path+"?op=APPEND", data[2*mib:], http.StatusOK)
		for _, span := range [][2]int{{0, len(data)}, {1, mib}, {mib - 1, 2}, {4096, 2 * mib}, {7, 0}, {3 * mib, mib}} {
			_, got := c.do(fmt.Sprintf("GET %s?op=OPEN&offset=%d&length=%d", path, span[0], span[1]), nil)
			if !bytes.Equal(got, data[span[0]:min(span[0]+span[1], len(data))]) {
				t.Errorf("%s: the %d bytes at %d differ", scheme, span[1], span[0])
			}
		}
	}
	ann := s.ann()
	ann.upload("PUT /ann/whole?op=CREATE", data, http.StatusCreated)
	ann.upload("PUT /ann/other?op=CREATE", data[1:], http.StatusCreated)
	sum := func(name string) string { return ann.want("GET /ann/"+name+"?op=GETFILECHECKSUM", "200 ") }
	if sum("whole") != sum("http") || sum("whole") == sum("other") {
		t.Error("the checksum does not follow the content")
	}
}

func TestLongListingsAreWhole(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	const count = 4200
	var making errgroup.Group
	making.SetLimit(64)
	for i := range count {
		making.Go(func() error { return s.admin.Mkdir(t.Context(), fmt.Sprintf("/ann/%04d&", i), 0o755) })
	}
	check(t, making.Wait())
	type listing struct {
		FileStatuses struct{ FileStatus []struct{ PathSuffix string } }
	}
	ann := s.ann()
	var whole, paged listing
	check(t, json.Unmarshal([]byte(ann.want("GET /ann?op=LISTSTATUS")), &whole))
	for after, all := "", &paged.FileStatuses.FileStatus; ; after = (*all)[len(*all)-1].PathSuffix {
		var batch struct {
			DirectoryListing struct{ PartialListing listing }
		}
		body := ann.want("GET /ann?op=LISTSTATUS_BATCH&startAfter=" + url.QueryEscape(after))
		check(t, json.Unmarshal([]byte(body), &batch))
		if *all = append(*all, batch.DirectoryListing.PartialListing.FileStatuses.FileStatus...); strings.Contains(body, `"remainingEntries":0`) {
			break
		}
	}
	if got := whole.FileStatuses.FileStatus; len(got) != count || !slices.Equal(got, paged.FileStatuses.FileStatus) {
		t.Errorf("%d entries at once and %d in batches, want %d", len(got), len(paged.FileStatuses.FileStatus), count)
	}
}
