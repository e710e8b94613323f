package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/ogive-project/ogive/schemas"
	"github.com/ogive-project/ogive/stream/internal/pace"
)

// Bucket is one of the two object stores. They are apart so that a querier can
// be allowed the snapshots without the rows that checkpoints hold.
type Bucket string

// The object stores.
const (
	Snapshots   Bucket = "snapshots"
	Checkpoints Bucket = "checkpoints"
)

// CommitWindow is the time in which an object must be stored and then named by
// its model's head. The sweep leaves younger objects alone.
const CommitWindow = 2 * time.Minute

const (
	// chunkBytes trades the fsync that each chunk costs against NATS's default
	// max_payload, within which a chunk must fit in base64.
	chunkBytes = 512 << 10
	// uploadTimePerMiB allows for a disk or a link of 2 MiB a second.
	uploadTimePerMiB = time.Second / 2
)

// ErrLost is wrapped by the error for an object that is wholly or partly gone.
var ErrLost = fmt.Errorf("lost or %w", schemas.ErrDamaged)

func (r *Reader) objectLog(bucket Bucket) Log { return r.log("OBJ_" + r.bucket(string(bucket))) }

func (l Layout) chunkSubject(bucket Bucket, id string) string {
	return "$O." + l.bucket(string(bucket)) + ".C." + id
}

func (l Layout) metaSubject(bucket Bucket, token string) string {
	return "$O." + l.bucket(string(bucket)) + ".M." + token
}

func nameToken(name string) string { return base64.URLEncoding.EncodeToString([]byte(name)) }

// put stores a new object and returns its name, which is never used again.
func (s *Store) put(ctx context.Context, bucket Bucket, head *Head, content func() ([]byte, error)) (string, error) {
	// Taking turns bounds the memory, and keeps many puts from all missing their deadlines.
	if err := s.uploads.Take(ctx); err != nil {
		return "", err
	}
	defer s.uploads.Release()
	data, err := content()
	if err != nil {
		return "", err
	}
	meta := jetstream.ObjectMeta{Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(s.PartBytes(), len(data)+1))}}
	err = s.withRoom(ctx, s.objectLog(bucket), len(data), func() error {
		// The library waits out the whole deadline for a lost acknowledgement.
		ctx, cancel := context.WithTimeout(ctx, 2*Timeout+time.Duration(len(data)>>20)*uploadTimePerMiB)
		defer cancel()
		meta.Name = head.Model + "/" + head.Epoch + "/" + NewID()
		_, err := s.objects[bucket].Put(ctx, meta, bytes.NewReader(data))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("storing %d bytes in %s: %w", len(data), s.bucket(string(bucket)), err)
	}
	return meta.Name, nil
}

func (r *Reader) objectInfo(ctx context.Context, bucket Bucket, name string) (info jetstream.ObjectInfo, err error) {
	m, err := r.objectLog(bucket).Last(ctx, r.metaSubject(bucket, nameToken(name)))
	if IsAbsent(err) || err == nil && (json.Unmarshal(m.Data, &info) != nil || info.Deleted || info.NUID == "") {
		err = fmt.Errorf("the object %s is %w", name, ErrLost)
	}
	return info, err
}

// Get reads an object. Memory grows with the chunks that arrive, not with the
// size that the object declares; the content carries its own checksum.
func (r *Reader) Get(ctx context.Context, bucket Bucket, name string) ([]byte, error) {
	data, err := r.get(ctx, bucket, name)
	if errors.Is(err, ErrLost) && pace.Sleep(ctx, RecheckDelay) == nil {
		return r.get(ctx, bucket, name)
	}
	return data, cmp.Or(ctx.Err(), err)
}

func (r *Reader) get(ctx context.Context, bucket Bucket, name string) ([]byte, error) {
	if err := r.downloads.Take(ctx); err != nil {
		return nil, err
	}
	defer r.downloads.Release()
	info, err := r.objectInfo(ctx, bucket, name)
	if err != nil {
		return nil, err
	}
	log, subject := r.objectLog(bucket), r.chunkSubject(bucket, info.NUID)
	var chunks [][]byte
	_, err = log.Scan(ctx, 0, subject, func(m Message) { chunks = append(chunks, m.Data) })
	if err != nil || len(chunks) != int(info.Chunks) { // the replica may merely be behind, or away
		if chunks, err = chunksFromLeader(ctx, log, subject); err != nil {
			return nil, err
		}
	}
	if len(chunks) != int(info.Chunks) {
		return nil, fmt.Errorf("the object %s is %w: it has %d of its %d chunks", name, ErrLost, len(chunks), info.Chunks)
	}
	return bytes.Join(chunks, nil), nil
}

func chunksFromLeader(ctx context.Context, log Log, subject string) (chunks [][]byte, err error) {
	for cursor := uint64(0); ; {
		m, err := log.Next(ctx, cursor, subject)
		if IsAbsent(err) {
			return chunks, nil
		} else if err != nil {
			return nil, err
		}
		chunks, cursor = append(chunks, m.Data), m.Seq
	}
}

// Remove deletes an object. The library's Delete would leave a marker for ever.
func (s *Store) Remove(ctx context.Context, bucket Bucket, name string) error {
	info, err := s.objectInfo(ctx, bucket, name)
	if err == nil {
		err = s.purge(ctx, s.objectLog(bucket), jetstream.WithPurgeSubject(s.chunkSubject(bucket, info.NUID)))
	}
	if err != nil && !errors.Is(err, ErrLost) {
		return err
	}
	return s.purge(ctx, s.objectLog(bucket), jetstream.WithPurgeSubject(s.metaSubject(bucket, nameToken(name))))
}

// Object describes an object of a bucket.
type Object struct {
	Name, Model string
	Age         time.Duration
}

func modelOf(object string) string {
	model, _, _ := strings.Cut(object, "/")
	return model
}

// Unneeded lists the objects of a bucket that their models do not need. On the way it deletes
// the chunks, older than grace, that a process left when it died in the middle of a put.
func (s *Store) Unneeded(ctx context.Context, bucket Bucket, grace time.Duration, needs func(model, object string) bool) ([]Object, error) {
	log := s.objectLog(bucket)
	info, err := s.streamInfo(ctx, log, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	unclaimed := info.State.Subjects
	// The scan makes the server read the whole bucket, since records lie between chunks.
	// Each object has two subjects, so a count shows whether there is anything to find.
	needed := 0
	for subject := range unclaimed {
		if token, isMeta := strings.CutPrefix(subject, s.metaSubject(bucket, "")); isMeta {
			if name, err := base64.URLEncoding.DecodeString(token); err == nil && needs(modelOf(string(name)), string(name)) {
				needed++
			}
		}
	}
	if len(unclaimed) == 2*needed {
		return nil, nil
	}
	var objects []Object
	_, err = log.Scan(ctx, 0, s.metaSubject(bucket, ">"), func(m Message) {
		var meta jetstream.ObjectInfo
		if json.Unmarshal(m.Data, &meta) == nil {
			if model := modelOf(meta.Name); !needs(model, meta.Name) {
				objects = append(objects, Object{meta.Name, model, info.TimeStamp.Sub(m.Time)})
			}
			delete(unclaimed, s.chunkSubject(bucket, meta.NUID))
		}
		delete(unclaimed, m.Subject)
	})
	if err != nil {
		return nil, err
	}
	return objects, s.removeChunks(ctx, bucket, unclaimed, info.TimeStamp.Add(-grace))
}

func (s *Store) removeChunks(ctx context.Context, bucket Bucket, subjects map[string]uint64, before time.Time) error {
	for subject := range subjects {
		if !strings.HasPrefix(subject, s.chunkSubject(bucket, "")) {
			return nil // the leader has an object that the scan missed, and these may be its chunks
		}
	}
	for subject := range subjects {
		last, err := s.objectLog(bucket).Last(ctx, subject)
		if err == nil && last.Time.Before(before) {
			err = s.purge(ctx, s.objectLog(bucket), jetstream.WithPurgeSubject(subject))
		}
		if err != nil && !IsAbsent(err) {
			return err
		}
	}
	return nil
}
