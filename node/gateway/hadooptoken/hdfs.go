package hadooptoken

import (
	"bytes"

	"dfsctl/wire"
)

// hdfsKind is what Hadoop looks for under hdfs://.
const hdfsKind = "HDFS_DELEGATION_TOKEN"

// HDFSFile is the form for HADOOP_TOKEN_FILE_LOCATION that serves hdfs:// at the services, each a HOST:PORT.
// The password is the signing secret. The identifier ends in the token's ID, past the fields that Hadoop reads.
func HDFSFile(t wire.IssuedToken, services []string) []byte {
	identifier := appendString(Token{User: t.User, Issued: t.Issued, Expires: t.Expires}.identifier(), string(t.ID))
	b := appendNumber([]byte(fileMagic), uint64(len(services)))
	for _, service := range services {
		for _, field := range []string{service, string(identifier), string(t.SigningSecret), hdfsKind, service} { // the first is its alias
			b = appendString(b, field)
		}
	}
	return appendNumber(b, 0) // secret keys
}

// IsFileOf reports whether file is one that HDFSFile wrote for the user.
func IsFileOf(file []byte, user string) bool {
	return bytes.HasPrefix(file, []byte(fileMagic)) && bytes.Contains(file, []byte(hdfsKind)) && bytes.Contains(file, identifierStart(user))
}

// IDOf reads the identifier of a token in an HDFSFile.
func IDOf(identifier []byte) (wire.TokenID, error) {
	size := len(wire.TokenSecret(nil).Digest().ID())
	id, _ := cutString(identifier[max(len(identifier)-size-1, 0):])
	if len(id) != size {
		return "", wire.Unauthenticated.Errorf("that is not a token from `dfsctl token issue --hadoop-conf`")
	}
	return wire.TokenID(id), nil
}
