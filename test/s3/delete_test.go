package s3

import (
	"strings"
	"testing"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestATokensDeletesAndOverwritesAreUndoneTogether(t *testing.T) {
	s, ann := start(t)
	keys := []string{"/b/t/deleted", "/b/t/d/batched", "/b/t/put", "/b/t/copied", "/b/t/completed"}
	for _, key := range append(keys, "/b/other") {
		ann.do("PUT "+key, key).want("200")
	}
	var upload struct {
		ID string `xml:"UploadId"`
	}
	ann.do("POST /b/t/completed?uploads", "").into(&upload)
	ann.do("PUT /b/t/completed?partNumber=1&uploadId="+upload.ID, "new").want("200")
	s.caller("ann").do("DELETE /b/other", "").want("204")

	ann.do("DELETE /b/t/deleted", "").want("204")
	ann.do("POST /b?delete", "<Delete><Object><Key>t/d/batched</Key></Object></Delete>").want("200")
	ann.do("PUT /b/t/put", "new").want("200")
	ann.do("PUT /b/t/copied", "", "X-Amz-Copy-Source", "b/t/put").want("200")
	ann.do("POST /b/t/completed?uploadId="+upload.ID,
		"<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"+etagOf("new")+"</ETag></Part></CompleteMultipartUpload>").want("200")

	dfs := s.Client(func(c *client.Config) { c.Credentials = s.Credentials(wire.Identity{Name: "ann", Role: wire.RoleUser}) })
	last, err := dfs.LastCommand(t.Context())
	check(t, err)
	plan, err := dfs.PlanUndo(t.Context(), last)
	if check(t, err); len(plan.Steps) != len(keys) || plan.CommandText != "S3 requests, starting with s3://b/t/deleted" {
		t.Fatalf("the undo would be %+v", plan)
	}
	check(t, dfs.Restore(t.Context(), plan, func(r client.Restored) { check(t, r.Err) }))
	for _, key := range keys {
		ann.do("GET "+key, "").is(key)
	}
}

func TestABucketGoesWithItsEmptyDirectories(t *testing.T) {
	s, _ := start(t)
	s.chmod("/", 0o777)
	ann, dfs := s.caller("ann"), s.Client(func(c *client.Config) { c.Credentials = s.Credentials(wire.Identity{Name: "ann", Role: wire.RoleUser}) })
	ann.do("PUT /lake", "").want("200")
	_, err := dfs.Put(t.Context(), "/lake/a/b/c/f", strings.NewReader("f"), client.CreateOptions{})
	check(t, err)
	ann.do("DELETE /lake", "").want("BucketNotEmpty")
	ann.do("DELETE /lake/a/b/c/f", "").want("204")
	ann.do("PUT /lake/marker/", "").want("200")
	ann.do("DELETE /lake", "").want("BucketNotEmpty")
	ann.do("DELETE /lake/marker/", "").want("204")

	s.chmod("/lake/a/b", 0o700)
	if refusal := ann.do("DELETE /lake", "").want("BucketNotEmpty").body; !strings.Contains(refusal, "/lake/a/b") {
		t.Fatalf("the refusal does not name the directory: %s", refusal)
	}
	s.chmod("/lake/a/b", 0o755)
	ann.do("DELETE /lake", "").want("204")
	ann.do("GET /lake", "").want("NoSuchBucket")
}
