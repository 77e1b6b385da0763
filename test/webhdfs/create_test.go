package webhdfs

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"dfsctl/test/cluster"
)

// firstStep returns the call to which the gateway redirects.
func (c *caller) firstStep(call string) string {
	c.t.Helper()
	var reply struct{ Location string }
	check(c.t, json.Unmarshal([]byte(c.want(call+"&noredirect=true", "200 ")), &reply))
	method, _, _ := strings.Cut(call, " ")
	return method + " " + strings.TrimPrefix(reply.Location, c.base)
}

// Hadoop's create returns once the first step is answered, and Spark then sets its event log's permissions.
func TestAFreeNameIsTakenByTheFirstStep(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann, data := s.ann(), random(mib+5)
	elsewhere := *ann
	other, _ := s.addGateway(io.Discard)
	elsewhere.base = strings.Replace(ann.base, s.address, other, 1)
	for path, sender := range map[string]*caller{"/ann/here": ann, "/ann/elsewhere": &elsewhere} {
		for _, overwrite := range []string{"false", "true"} {
			path := path + overwrite
			second := ann.firstStep("PUT " + path + "?op=CREATE&overwrite=" + overwrite)
			ann.want("PUT "+path+"?op=SETPERMISSION&permission=660", "200 ")
			sender.want("PUT "+path+"?op=CREATE&noredirect=true", "403 ", "AlreadyBeingCreatedException")
			sender.upload(second, data, http.StatusCreated)
			ann.want("GET "+path+"?op=GETFILESTATUS", `"permission":"660"`)
			s.wantContent(path, data)
		}
	}
	if s.leases() != 0 {
		t.Error("a file is still open")
	}
}

func TestASecondStepDoesWithoutItsClaim(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.ann()
	second := ann.firstStep("PUT /ann/f?op=CREATE")
	ann.upload(second, []byte("one"), http.StatusCreated)
	ann.upload(second, []byte("two"), http.StatusForbidden)
	ann.want("DELETE /ann/f?op=DELETE", yes)
	ann.upload(second, []byte("three"), http.StatusCreated)
	s.wantContent("/ann/f", []byte("three"))

	ann.firstStep("PUT /ann/g?op=CREATE")
	ann.upload("PUT /ann/g?op=CREATE&overwrite=true", []byte("later"), http.StatusCreated)
	s.wantContent("/ann/g", []byte("later"))
}

func TestACutUploadFreesItsName(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.ann()
	conn := s.beginUpload(ann, "PUT /ann/f?op=CREATE&data=true", random(2*mib))
	ann.want("GET /ann/f?op=GETFILESTATUS", "200 ")
	check(t, conn.Close())
	s.Await("the file to be let go", func() bool { return s.leases() == 0 })
	ann.want("GET /ann/f?op=GETFILESTATUS", "404 ")
	for item, err := range s.admin.Trash(t.Context()) {
		check(t, err)
		t.Errorf("the trash has %s", item.Path)
	}
}
