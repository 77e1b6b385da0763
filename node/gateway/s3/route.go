package s3

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// level is how much of a path a request names.
type level int

const (
	ofService level = iota
	ofBucket
	ofObject
)

// operation is one call of S3's API.
type operation struct {
	name   string
	method string
	level  level
	// selector is the parameter, and copies the header, that sets it apart from the operations after it.
	selector string
	copies   bool
	// parameters are all the others that it understands.
	parameters []string
	serve      func(*request) error
}

var (
	readParameters = append([]string{"versionId", "partNumber"}, slices.Collect(maps.Keys(overrides))...)
	listParameters = []string{"prefix", "delimiter", "encoding-type", "max-keys"}
)

var operations = []operation{
	{name: "GetObjectTagging", method: http.MethodGet, level: ofObject, selector: "tagging", parameters: []string{"versionId"}, serve: (*request).getTagging},
	{name: "ListParts", method: http.MethodGet, level: ofObject, selector: "uploadId", parameters: []string{"max-parts", "part-number-marker"}, serve: (*request).listParts},
	{name: "GetObject", method: http.MethodGet, level: ofObject, parameters: readParameters, serve: (*request).getObject},
	{name: "HeadObject", method: http.MethodHead, level: ofObject, parameters: readParameters, serve: (*request).headObject},
	{name: "UploadPartCopy", method: http.MethodPut, level: ofObject, selector: "uploadId", copies: true, parameters: []string{"partNumber"}, serve: (*request).copyPart},
	{name: "UploadPart", method: http.MethodPut, level: ofObject, selector: "uploadId", parameters: []string{"partNumber"}, serve: (*request).putPart},
	{name: "CopyObject", method: http.MethodPut, level: ofObject, copies: true, serve: (*request).copyObject},
	{name: "PutObject", method: http.MethodPut, level: ofObject, serve: (*request).putObject},
	{name: "CreateMultipartUpload", method: http.MethodPost, level: ofObject, selector: "uploads", serve: (*request).beginMultipart},
	{name: "CompleteMultipartUpload", method: http.MethodPost, level: ofObject, selector: "uploadId", serve: (*request).completeMultipart},
	{name: "AbortMultipartUpload", method: http.MethodDelete, level: ofObject, selector: "uploadId", serve: (*request).abortMultipart},
	{name: "DeleteObject", method: http.MethodDelete, level: ofObject, parameters: []string{"versionId"}, serve: (*request).deleteObject},

	{name: "GetBucketLocation", method: http.MethodGet, level: ofBucket, selector: "location", serve: emptyDocument("LocationConstraint")},
	{name: "GetBucketVersioning", method: http.MethodGet, level: ofBucket, selector: "versioning", serve: emptyDocument("VersioningConfiguration")},
	{
		name: "ListMultipartUploads", method: http.MethodGet, level: ofBucket, selector: "uploads", serve: (*request).listMultiparts,
		parameters: []string{"prefix", "delimiter", "encoding-type", "max-uploads", "key-marker", "upload-id-marker"},
	},
	{
		name: "ListObjectVersions", method: http.MethodGet, level: ofBucket, selector: "versions", serve: (*request).listVersions,
		parameters: append([]string{"key-marker", "version-id-marker"}, listParameters...),
	},
	{
		name: "ListObjectsV2", method: http.MethodGet, level: ofBucket, selector: "list-type", serve: (*request).listV2,
		parameters: append([]string{"continuation-token", "start-after", "fetch-owner"}, listParameters...),
	},
	{name: "ListObjects", method: http.MethodGet, level: ofBucket, parameters: append([]string{"marker"}, listParameters...), serve: (*request).listV1},
	{name: "HeadBucket", method: http.MethodHead, level: ofBucket, serve: (*request).headBucket},
	{name: "CreateBucket", method: http.MethodPut, level: ofBucket, serve: (*request).createBucket},
	{name: "DeleteBucket", method: http.MethodDelete, level: ofBucket, serve: (*request).deleteBucket},
	{name: "DeleteObjects", method: http.MethodPost, level: ofBucket, selector: "delete", serve: (*request).deleteObjects},

	{name: "ListBuckets", method: http.MethodGet, level: ofService, parameters: []string{"prefix", "max-buckets", "continuation-token"}, serve: (*request).listBuckets},
}

const amzPrefix, metadataPrefix = "X-Amz-", "X-Amz-Meta-"

// knownHeaders are the X-Amz- headers that the gateway honours or can safely pass over, with the values that it can if not all.
// Any other may ask for what it lacks, such as an append, and to ignore that would destroy the object.
var knownHeaders = map[string][]string{
	"Date": nil, "Content-Sha256": nil, "Decoded-Content-Length": nil, "Trailer": nil, "User-Agent": nil, "Api-Version": nil, "Te": nil, "Security-Token": nil,
	"Request-Payer": nil, "Optional-Object-Attributes": nil, "Sdk-Checksum-Algorithm": nil, "Checksum-Algorithm": nil, "Checksum-Type": nil, "Checksum-Mode": nil,
	"Checksum-Crc32": nil, "Checksum-Crc32c": nil, "Checksum-Crc64nvme": nil, "Checksum-Sha1": nil, "Checksum-Sha256": nil, "Mp-Object-Size": nil,
	"Copy-Source": nil, "Copy-Source-Range": nil, "Metadata-Directive": nil, "Tagging-Directive": nil, "Bypass-Governance-Retention": nil,
	"Copy-Source-If-Match": nil, "Copy-Source-If-None-Match": nil, "Copy-Source-If-Modified-Since": nil, "Copy-Source-If-Unmodified-Since": nil,
	"Acl": {"private", "bucket-owner-full-control"}, "Storage-Class": {"STANDARD"}, "Bucket-Object-Lock-Enabled": {"false"},
}

// route finds a request's operation, and refuses one that asks for more than that does. It adds to header those
// that a presigned URL carries in its query.
func route(method, bucket, key string, query url.Values, header http.Header) (*operation, error) {
	var parameters []string
	for name, values := range query {
		switch canonical := http.CanonicalHeaderKey(name); {
		case name == "x-id" || slices.Contains(signingParameters, name):
		case strings.HasPrefix(canonical, amzPrefix):
			if header[canonical] == nil {
				header[canonical] = values
			}
		default:
			parameters = append(parameters, name)
		}
	}
	at := ofObject
	if bucket == "" {
		at = ofService
	} else if key == "" {
		at = ofBucket
	}
	copies := header["X-Amz-Copy-Source"] != nil
	for i := range operations {
		if op := &operations[i]; op.method == method && op.level == at && op.copies == copies && (op.selector == "" || query.Has(op.selector)) {
			if j := slices.IndexFunc(parameters, func(name string) bool {
				return name == "" || name != op.selector && !slices.Contains(op.parameters, name)
			}); j >= 0 {
				return nil, notImplemented.errorf("This gateway does not implement %s with the parameter %.64q.", method, parameters[j])
			}
			return op, checkHeaders(op, header)
		}
	}
	return nil, notImplemented.errorf("This gateway does not implement that %.16s request.", method)
}

func checkHeaders(op *operation, header http.Header) error {
	changes := op.method != http.MethodGet && op.method != http.MethodHead
	for name, values := range header {
		short, isAmz := strings.CutPrefix(name, amzPrefix)
		allowed, known := knownHeaders[short]
		switch {
		case strings.HasPrefix(name, metadataPrefix), isAmz && len(values) == 1 && values[0] == "":
		case isAmz && (!known || allowed != nil && !slices.Contains(allowed, strings.Join(values, ","))),
			changes && (name == "Content-Range" || name == "If-Unmodified-Since"),
			changes && op.level == ofBucket && (name == "If-Match" || name == "If-None-Match"):
			return notImplemented.errorf("This gateway does not implement what the header %.64s asks for.", strings.ToLower(name))
		}
	}
	return nil
}
