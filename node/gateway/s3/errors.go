package s3

import (
	"errors"
	"fmt"
	"net/http"

	"dfsctl/wire"
)

// code is one of S3's kinds of error.
type code struct {
	name   string
	status int
}

var (
	accessDenied          = code{"AccessDenied", http.StatusForbidden}
	invalidAccessKey      = code{"InvalidAccessKeyId", http.StatusForbidden}
	signatureMismatch     = code{"SignatureDoesNotMatch", http.StatusForbidden}
	timeTooSkewed         = code{"RequestTimeTooSkewed", http.StatusForbidden}
	malformedAuth         = code{"AuthorizationHeaderMalformed", http.StatusBadRequest}
	malformedAuthQuery    = code{"AuthorizationQueryParametersError", http.StatusBadRequest}
	invalidArgument       = code{"InvalidArgument", http.StatusBadRequest}
	invalidRequest        = code{"InvalidRequest", http.StatusBadRequest}
	invalidBucketName     = code{"InvalidBucketName", http.StatusBadRequest}
	invalidDigest         = code{"InvalidDigest", http.StatusBadRequest}
	badDigest             = code{"BadDigest", http.StatusBadRequest}
	contentSHA256Mismatch = code{"XAmzContentSHA256Mismatch", http.StatusBadRequest}
	incompleteBody        = code{"IncompleteBody", http.StatusBadRequest}
	malformedXML          = code{"MalformedXML", http.StatusBadRequest}
	keyTooLong            = code{"KeyTooLongError", http.StatusBadRequest}
	metadataTooLarge      = code{"MetadataTooLarge", http.StatusBadRequest}
	entityTooSmall        = code{"EntityTooSmall", http.StatusBadRequest}
	invalidPart           = code{"InvalidPart", http.StatusBadRequest}
	invalidPartOrder      = code{"InvalidPartOrder", http.StatusBadRequest}
	noSuchBucket          = code{"NoSuchBucket", http.StatusNotFound}
	noSuchKey             = code{"NoSuchKey", http.StatusNotFound}
	noSuchUpload          = code{"NoSuchUpload", http.StatusNotFound}
	bucketExists          = code{"BucketAlreadyExists", http.StatusConflict}
	bucketNotEmpty        = code{"BucketNotEmpty", http.StatusConflict}
	parentIsFile          = code{"ObjectParentIsFile", http.StatusConflict}
	objectIsDirectory     = code{"ExistingObjectIsDirectory", http.StatusConflict}
	operationAborted      = code{"OperationAborted", http.StatusConflict}
	preconditionFailed    = code{"PreconditionFailed", http.StatusPreconditionFailed}
	invalidRange          = code{"InvalidRange", http.StatusRequestedRangeNotSatisfiable}
	invalidPartNumber     = code{"InvalidPartNumber", http.StatusRequestedRangeNotSatisfiable}
	internalError         = code{"InternalError", http.StatusInternalServerError}
	notImplemented        = code{"NotImplemented", http.StatusNotImplemented}
	slowDown              = code{"SlowDown", http.StatusServiceUnavailable}
	unavailable           = code{"ServiceUnavailable", http.StatusServiceUnavailable}
	// S3 itself has neither of these.
	quotaExceeded = code{"QuotaExceeded", http.StatusForbidden}
	storageFull   = code{"InsufficientStorage", http.StatusInsufficientStorage}
)

var codesByKind = map[wire.Kind]code{
	wire.Invalid: invalidArgument, wire.LinkLoop: invalidArgument, wire.IsLink: invalidArgument,
	wire.NotFound: noSuchKey, wire.Exists: preconditionFailed, wire.Changed: preconditionFailed,
	wire.IsDirectory: objectIsDirectory, wire.NotDirectory: parentIsFile, wire.NotEmpty: bucketNotEmpty,
	wire.Busy: operationAborted, wire.LeaseLapsing: operationAborted,
	wire.Denied: accessDenied, wire.Guarded: accessDenied, wire.Unauthenticated: invalidAccessKey, wire.BadSignature: signatureMismatch,
	wire.OverQuota: quotaExceeded, wire.NoSpace: storageFull, wire.Incompatible: notImplemented,
	wire.Overloaded: slowDown, wire.Capped: slowDown, wire.SafeMode: unavailable, wire.Unavailable: unavailable, wire.NotActive: unavailable,
}

// failure is an error as S3 tells it.
type failure struct {
	code
	message string
	cause   error
}

func (c code) errorf(format string, args ...any) *failure {
	return &failure{code: c, message: fmt.Sprintf(format, args...)}
}

// because gives an error of the cluster another code than its kind has.
func (c code) because(err error) *failure { return &failure{code: c, message: err.Error()} }

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if c, known := codesByKind[wire.KindOf(err)]; known {
		return c.because(err)
	}
	return internalError.because(err)
}
