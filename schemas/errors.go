package schemas

import (
	"errors"
	"fmt"
)

// Code says what kind of failure an [Error] is. Codes are stable.
type Code string

// The codes of the wire.
const (
	CodeBadRequest   Code = "bad_request"
	CodeUnknownModel Code = "unknown_model"
	CodeNotReady     Code = "not_ready"
	CodeTooLarge     Code = "too_large"
	CodeOverloaded   Code = "overloaded"
	CodeInternal     Code = "internal"
)

// Status is the code's number: its HTTP status, and the value of NATS's header
// Nats-Service-Error-Code.
func (c Code) Status() int {
	switch c {
	case CodeBadRequest:
		return 400
	case CodeUnknownModel:
		return 404
	case CodeTooLarge:
		return 413
	case CodeOverloaded:
		return 429
	case CodeNotReady:
		return 503
	}
	return 500
}

// Each of these matches, under [errors.Is], every [Error] with its code.
var (
	ErrBadRequest   = &Error{CodeBadRequest, "bad request"}
	ErrUnknownModel = &Error{CodeUnknownModel, "unknown model"}
	ErrNotReady     = &Error{CodeNotReady, "not ready"}
	ErrTooLarge     = &Error{CodeTooLarge, "too large"}
	ErrOverloaded   = &Error{CodeOverloaded, "overloaded"}
	ErrInternal     = &Error{CodeInternal, "internal error"}
)

// Error is a failure with a code that a program can branch on.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// ErrorReply is the body of a reply that failed.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// Errorf formats an [Error].
func Errorf(code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an [Error] with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// AsError gives err's whole message under the code of the [Error] that it
// wraps, or under [CodeInternal] if it wraps none.
func AsError(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return &Error{coded.Code, err.Error()}
	}
	return &Error{CodeInternal, err.Error()}
}

func badRequest(format string, args ...any) error { return Errorf(CodeBadRequest, format, args...) }

func tooLarge(format string, args ...any) error { return Errorf(CodeTooLarge, format, args...) }
