package webhdfs

import (
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
)

func TestACLs(t *testing.T) {
	s := start(t, cluster.Options{})
	s.put("/ann/f", []byte("text"))
	ann, bob := s.ann(), s.bearer("https", time.Hour, "bob")
	ann.want("GET /ann?op=GETACLSTATUS", `{"AclStatus":{"aclBit":false,"entries":[],"group":"dev","owner":"ann","permission":"750","stickyBit":false}}`)
	bob.want("GET /ann?op=CHECKACCESS&fsaction=r-x", "403 ")
	ann.want("PUT /ann?op=MODIFYACLENTRIES&aclspec=user:bob:r-x", "200 ")
	bob.want("GET /ann?op=CHECKACCESS&fsaction=r-x", "200 ")
	bob.want("GET /ann?op=CHECKACCESS&fsaction=-w-", "403 ")
	bob.want("PUT /ann?op=MODIFYACLENTRIES&aclspec=user:bob:rwx", "403 ", "AccessControlException")
	for _, step := range [][]string{
		{"GET /ann?op=GETACLSTATUS", `"aclBit":true,"entries":["user:bob:r-x","group::r-x"]`},
		{"GET /?op=LISTSTATUS", `"aclBit":true`},
		{"PUT /ann?op=REMOVEACLENTRIES&aclspec=user:bob:", "200 "},
		{"GET /ann?op=GETACLSTATUS", `"entries":["group::r-x"]`},
		{"PUT /ann?op=REMOVEACL", "200 "},
		{"PUT /ann?op=SETACL&aclspec=default:user::rwx,default:group::rwx,default:other::---", "200 "},
		{"GET /ann?op=GETACLSTATUS", `"entries":["default:user::rwx","default:group::rwx","default:other::---"]`},

		// A default ACL overrides the caller's umask, but not a mode that is asked for.
		{"PUT /ann/a?op=CREATE&permission=644&unmaskedpermission=666", "201 "},
		{"GET /ann/a?op=GETFILESTATUS", `"permission":"660"`},
		{"PUT /ann/b?op=MKDIRS&permission=755&unmaskedpermission=777", yes},
		{"GET /ann/b?op=GETFILESTATUS", `"permission":"770"`, `"aclBit":true`},
		{"PUT /ann/c?op=CREATE", "201 "},
		{"GET /ann/c?op=GETFILESTATUS", `"permission":"660"`},
		{"PUT /ann/d?op=CREATE&permission=600", "201 "},
		{"GET /ann/d?op=GETFILESTATUS", `"permission":"600"`},
		{"PUT /ann?op=REMOVEDEFAULTACL", "200 "},
		{"PUT /ann/e?op=CREATE&permission=640&unmaskedpermission=666", "201 "},
		{"GET /ann/e?op=GETFILESTATUS", `"permission":"640"`},
		{"PUT /ann/g?op=MKDIRS&permission=777&unmaskedpermission=777", yes},
		{"GET /ann/g?op=GETFILESTATUS", `"permission":"777"`},
		{"PUT /ann/g?op=SETPERMISSION&permission=3770", "200 "},
		{"GET /ann/g?op=GETACLSTATUS", `"permission":"3770","stickyBit":true`},

		{"PUT /ann/f?op=SETACL", "400 ", "aclspec"},
		{"PUT /ann/f?op=SETACL&aclspec=user:bob:rwx", "400 "},
		{"PUT /ann/f?op=MODIFYACLENTRIES&aclspec=default:user:bob:rwx", "400 "},
		{"GET /ann/x?op=GETACLSTATUS", "404 "},
	} {
		ann.want(step[0], step[1:]...)
	}
}

func TestExtendedAttributesAndLinks(t *testing.T) {
	s := start(t, cluster.Options{})
	s.put("/ann/f", []byte("text"))
	ann := s.ann()
	for _, step := range [][]string{
		{"GET /ann/f?op=GETXATTRS", `{"XAttrs":[]}`},
		{"GET /ann/f?op=LISTXATTRS", `{"XAttrNames":"[]"}`},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.a&xattr.value=red&flag=REPLACE", "403 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.a&xattr.value=red&flag=CREATE", "200 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.a&xattr.value=tan&flag=CREATE", "403 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.b&xattr.value=0x00ff&flag=CREATE,REPLACE", "200 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.c", "200 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=user.d&xattr.value=0xz", "400 "},
		{"PUT /ann/f?op=SETXATTR&xattr.name=trusted.a", "403 ", "AccessControlException"},
		{"GET /ann/f?op=GETXATTRS", `{"XAttrs":[{"name":"user.a","value":"\"red\""},{"name":"user.b","value":"0sAP8="},{"name":"user.c","value":"\"\""}]}`},
		{"GET /ann/f?op=GETXATTRS&xattr.name=user.a&xattr.name=user.b&encoding=HEX", `{"XAttrs":[{"name":"user.a","value":"0x726564"},{"name":"user.b","value":"0x00ff"}]}`},
		{"PUT /ann/f?op=REMOVEXATTR&xattr.name=user.b", "200 "},
		{"PUT /ann/f?op=REMOVEXATTR&xattr.name=user.b", "403 "},
		{"GET /ann/f?op=GETXATTRS&xattr.name=user.b", "403 "},
		{"GET /ann/f?op=LISTXATTRS", `{"XAttrNames":"[\"user.a\",\"user.c\"]"}`},

		{"PUT /ann/d/link?op=CREATESYMLINK&destination=/ann/f", "404 "},
		{"PUT /ann/d/link?op=CREATESYMLINK&destination=/ann/f&createParent=true", "200 "},
		{"PUT /ann/d/link?op=CREATESYMLINK&destination=/ann", "403 ", "FileAlreadyExistsException"},
		{"GET /ann/d/link?op=GETLINKTARGET", `{"Path":"/ann/f"}`},
		{"GET /ann/f?op=GETLINKTARGET", "400 "},
		{"GET /ann/d/link?op=GETFILELINKSTATUS", `"length":0`, `"type":"SYMLINK","symlink":"/ann/f"`},
		{"GET /ann/d?op=LISTSTATUS", `"pathSuffix":"link"`, `"type":"SYMLINK","symlink":"/ann/f"`},
		{"GET /ann/d/link?op=GETFILESTATUS", `"length":4`, `"type":"FILE"}`},
		{"GET /ann/d/link?op=OPEN", "200 text"},
		{"PUT /ann/loop?op=CREATESYMLINK&destination=loop", "200 "},
		{"GET /ann/loop?op=OPEN", "403 ", "Too many levels"},
		{"PUT /ann/loop?op=RENAME&destination=/ann/loop", yes},
		{"PUT /ann/dir?op=CREATESYMLINK&destination=d", "200 "},
		{"DELETE /ann/dir/?op=DELETE&recursive=true", yes},
		{"DELETE /ann/d/link?op=DELETE", yes},
		{"GET /ann/f?op=OPEN", "200 text"},
	} {
		ann.want(step[0], step[1:]...)
	}
}

func TestBeforeAnUpgradeIsFinalized(t *testing.T) {
	ann := start(t, cluster.Options{Level: wire.Level1}).ann()
	for _, step := range [][]string{
		{"GET /ann?op=GETACLSTATUS", `"entries":[]`},
		{"GET /ann?op=GETXATTRS", `{"XAttrs":[]}`},
		{"GET /ann?op=GETFILELINKSTATUS", `"type":"DIRECTORY"`},
		{"PUT /ann?op=MODIFYACLENTRIES&aclspec=user:bob:r-x", "400 ", "UnsupportedOperationException"},
		{"PUT /ann/l?op=CREATESYMLINK&destination=/", "400 ", "UnsupportedOperationException"},
		{"PUT /ann/f?op=CREATE&permission=640&unmaskedpermission=666", "201 "},
		{"GET /ann/f?op=GETFILESTATUS", `"permission":"640"`},
		{"PUT /ann/d?op=MKDIRS&permission=700&unmaskedpermission=777", yes},
		{"GET /ann/d?op=GETFILESTATUS", `"permission":"700"`},
		{"PUT /ann/e?op=MKDIRS", yes},
		{"GET /ann/e?op=GETFILESTATUS", `"permission":"755"`},
	} {
		ann.want(step[0], step[1:]...)
	}
}

func TestNamesThatAreNotUTF8CanBeReadBack(t *testing.T) {
	s := start(t, cluster.Options{})
	s.put("/ann/odd/a\xfe", []byte("first"))
	s.put("/ann/odd/a\xff", []byte("second"))
	ann := s.ann()
	for _, op := range []string{"LISTSTATUS", "LISTSTATUS_BATCH"} {
		ann.want("GET /ann/odd?op="+op, `"pathSuffix":"a\udcfe"`, `"pathSuffix":"a\udcff"`)
	}
	ann.want("GET /ann/odd/a%FF?op=OPEN", "200 second")
}
