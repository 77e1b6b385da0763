package webhdfs

import (
	"strings"
	"testing"
	"time"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func TestQuotasAndSpace(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	s.put("/ann/a", []byte("abc"))
	token, secret, err := s.admin.IssueToken(t.Context(), wire.TokenHolder{User: "root", Admin: true}, time.Hour)
	check(t, err)
	ann, root := s.ann(), s.stranger("https")
	root.token = hadooptoken.Of(token, secret).Text()

	ann.want("GET /?op=GETSTATUS", `{"FsStatus":{"capacity":`, `"remaining":`, `"used":`)
	ann.want("PUT /ann?op=SETQUOTA&namespacequota=2", "403 ", "AccessControlException")
	root.want("PUT /ann?op=SETQUOTA&namespacequota=2&storagespacequota=9223372036854775807", "200 ")
	ann.want("GET /ann?op=GETQUOTAUSAGE", `{"QuotaUsage":{"fileAndDirectoryCount":2,"quota":2,"spaceConsumed":9,"spaceQuota":-1}}`)
	ann.want("PUT /ann/d?op=MKDIRS", "403 ", "NSQuotaExceededException", "The NameSpace quota")
	root.want("PUT /ann?op=SETQUOTA&namespacequota=-1&storagespacequota=0", "200 ")
	ann.want("GET /ann?op=GETCONTENTSUMMARY", `"quota":-1`, `"spaceQuota":1`)
	if _, body := ann.do("PUT /ann/b?op=CREATE", []byte("b")); !strings.Contains(string(body), "DSQuotaExceededException") {
		t.Errorf("a file past the quota: %s", body)
	}
	root.want("PUT /ann?op=SETQUOTA&namespacequota=0", "400 ")
	root.want("PUT /ann/a?op=SETQUOTA&namespacequota=1", "403 ", "PathIsNotDirectoryException")
}

func TestStoragePolicies(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	s.put("/ann/a", []byte("abc"))
	ann := s.ann()
	ann.want("GET /ann/a?op=GETSTORAGEPOLICY", `{"BlockStoragePolicy":{`, `"id":7`, `"name":"HOT"`)
	rule := wire.Storage{Tier: "ssd", Code: wire.ErasureCode{Data: 2, Parity: 1}}
	check(t, s.admin.SetStorage(t.Context(), "/ann", wire.StorageRule{Storage: rule, Fields: wire.StorageTier | wire.StorageCode}))
	ann.want("GET /ann/a?op=GETSTORAGEPOLICY", `"id":12`, `"name":"ALL_SSD"`, `"storageTypes":["SSD"]`, `"creationFallbacks":["DISK","ARCHIVE"]`)
	ann.want("GET /?op=GETALLSTORAGEPOLICY", `{"BlockStoragePolicies":{"BlockStoragePolicy":[{`, `"name":"COLD"`)
	ann.want("GET /ann?op=GETECPOLICY", "200 null")
	ann.want("GET /ann?op=GETCONTENTSUMMARY", `"ecPolicy":"Replicated"`)
	ann.want("GET /ann/b?op=GETECPOLICY", "404 ")
	ann.want("GET /ann/b?op=GETSTORAGEPOLICY", "404 ")
}

func TestSnapshots(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	s.put("/ann/a", nil)
	s.put("/ann/b", nil)
	ann := s.ann()
	for _, step := range [][]string{
		{"PUT /ann?op=ALLOWSNAPSHOT", "200 "},
		{"PUT /ann/x?op=ALLOWSNAPSHOT", "404 "},
		{"GET /?op=GETSNAPSHOTTABLEDIRECTORYLIST", `{"SnapshottableDirectoryList":[]}`},
		{"PUT /ann?op=CREATESNAPSHOT&snapshotname=first", "200 "},
		{"PUT /ann?op=CREATESNAPSHOT&snapshotname=first", "403 ", "SnapshotException"},
		{"PUT /ann?op=RENAMESNAPSHOT&oldsnapshotname=first&snapshotname=s", "200 "},
		{"PUT /ann/a?op=RENAME&destination=/ann/c", yes},
		{"DELETE /ann/b?op=DELETE", yes},
		{"PUT /ann/d?op=MKDIRS", yes},
		{"PUT /ann/d?op=CREATESNAPSHOT", `{"Path":"/ann/d/.snapshot/s2`},
		{
			"GET /ann?op=GETSNAPSHOTDIFF&oldsnapshotname=s&snapshotname=", `{"sourcePath":"","type":"MODIFY"}`, `{"sourcePath":"a","targetPath":"c","type":"RENAME"}`,
			`{"sourcePath":"b","type":"DELETE"}`, `{"sourcePath":"d","type":"CREATE"}`, `"snapshotRoot":"/ann"`,
		},
		{"GET /ann?op=GETSNAPSHOTDIFF&oldsnapshotname=first&snapshotname=.", "403 ", "SnapshotException"},
		{"GET /ann?op=GETSNAPSHOTLIST", `"fullPath":"/ann/.snapshot/s"`},
		{"GET /?op=GETSNAPSHOTLIST", `{"SnapshotList":[]}`},
		{"GET /?op=GETSNAPSHOTTABLEDIRECTORYLIST", `"parentFullPath":"/ann"`, `"pathSuffix":"ann"`, `"snapshotNumber":1`},
		{"DELETE /ann?op=DELETESNAPSHOT", "400 "},
		{"DELETE /ann?op=DELETESNAPSHOT&snapshotname=s", "200 "},
		{"DELETE /ann?op=DELETESNAPSHOT&snapshotname=s", "403 ", "SnapshotException"},
		{"DELETE /ann/x?op=DELETESNAPSHOT&snapshotname=s", "404 "},
	} {
		ann.want(step[0], step[1:]...)
	}
}
