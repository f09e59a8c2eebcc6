package routine

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// The properties that say what is read. Those of the client begin with ClientPrefix.
const (
	brokersName    = "kafka_broker_list"
	topicName      = "kafka_topic"
	partitionsName = "kafka_partitions"
	offsetsName    = "kafka_offsets"
	defaultName    = "property.kafka_default_offsets"
	ClientPrefix   = "property."
)

// Source is the list after FROM KAFKA, understood.
type Source struct {
	Brokers []string
	Topic   string
	// Partitions is nil for all that the topic has, or comes to have.
	Partitions []int32
	// Default is where the job starts in a partition for which it was given no offset.
	Default  Offset
	ClientID string
	Security
}

// idleSettings tune parts of librdkafka that a job does without: groups, committed offsets, queues and timers.
var idleSettings = regexp.MustCompile(`^property\.(group\.(id|instance\.id)|client\.rack|debug|log_level|check\.crcs|` +
	`enable\.(auto\.commit|auto\.offset\.store|partition\.eof)|auto\.commit\.(enable|interval\.ms)|partition\.assignment\.strategy|` +
	`(session|socket|request)\.timeout\.ms|(heartbeat|max\.poll|statistics|topic\.metadata\.refresh)\.interval\.ms|metadata\.max\.age\.ms|` +
	`fetch\.(min\.bytes|max\.bytes|message\.max\.bytes|wait\.max\.ms|error\.backoff\.ms)|(max\.partition\.fetch|message\.max|receive\.message\.max)\.bytes|` +
	`queued\.(min\.messages|max\.messages\.kbytes)|reconnect\.backoff\.(max\.)?ms|socket\.keepalive\.enable|api\.version\.request|broker\.version\.fallback)$`)

// IsIdleSetting is IsIdle for the list after FROM KAFKA.
func IsIdleSetting(name string) bool { return idleSettings.MatchString(name) }

var topicPattern = regexp.MustCompile(`^[-._A-Za-z0-9]{1,249}$`)

func (s *Source) read(options catalog.JobOptions, zone *time.Location) error {
	s.Default, s.ClientID = Offset{Number: End}, "troupe"
	for _, p := range options.Source {
		if err := s.set(p, zone); err != nil {
			return err
		}
	}
	for _, name := range []string{brokersName, topicName} {
		if catalog.Lookup(options.Source, name) == "" {
			return sqlerr.New(sqlerr.InvalidParameterValue, `a routine load needs the property "%s"`, name)
		}
	}
	for _, start := range options.Starts {
		if s.Partitions != nil && !slices.Contains(s.Partitions, start.Partition) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "partition %d is not one of the routine load's", start.Partition)
		}
		if _, err := ReadOffset(start.Offset, zone); err != nil {
			return err
		}
	}
	return s.Security.read(options.Source)
}

func (s *Source) set(p catalog.Property, zone *time.Location) (err error) {
	switch p.Name {
	case brokersName:
		s.Brokers = splitList(p.Value)
		for _, broker := range s.Brokers {
			host, port, _ := net.SplitHostPort(broker)
			if number, err := strconv.ParseUint(port, 10, 16); host == "" || err != nil || number == 0 {
				return p.Invalid("Give one or more of host:port, with commas between them.")
			}
		}
	case topicName:
		if s.Topic = p.Value; !topicPattern.MatchString(p.Value) {
			return p.Invalid("Give one topic, whose name has only letters, digits, and the signs - _ and the dot.")
		}
	case partitionsName:
		s.Partitions, err = readPartitions(p.Value)
	case defaultName:
		if s.Default, err = ReadOffset(p.Value, zone); err == nil && s.Default.IsExact() {
			return p.Invalid("Valid values are OFFSET_BEGINNING, OFFSET_END and a time.")
		}
	case "property.client.id":
		s.ClientID = p.Value
	case "property.isolation.level":
		if !strings.EqualFold(p.Value, "read_committed") {
			return p.Invalid("A routine load reads only committed records.")
		}
	case "property.auto.offset.reset":
		if !strings.EqualFold(p.Value, "error") {
			return p.Invalid("A routine load pauses at an offset that the broker no longer has. %s says where it starts.", defaultName)
		}
	default:
		if !strings.HasPrefix(p.Name, ClientPrefix+"sasl.") && !strings.HasPrefix(p.Name, ClientPrefix+"ssl.") && !slices.Contains(securitySettings, p.Name) {
			return unrecognized(p.Name)
		} else if !slices.Contains(securitySettings, p.Name) {
			return sqlerr.Unsupported(`property "%s"`, p.Name)
		}
	}
	return err
}

func splitList(text string) (items []string) {
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

func readPartitions(text string) (partitions []int32, _ error) {
	seen := map[uint64]bool{}
	for _, item := range splitList(text) {
		number, err := strconv.ParseUint(item, 10, 31)
		if err != nil || seen[number] {
			return nil, catalog.Property{Name: partitionsName, Value: text}.Invalid("Give the numbers of partitions, each once, with commas between them.")
		}
		partitions, seen[number] = append(partitions, int32(number)), true
	}
	return partitions, nil
}

// The ends of a partition have Kafka's own numbers.
const (
	End       = -1
	Beginning = -2
)

// Offset is a place in a partition: that of the first record from Time on or, if that is zero, a Number, Beginning or End.
type Offset struct {
	Number int64
	Time   time.Time
}

// IsExact reports whether no broker need be asked for the number.
func (o Offset) IsExact() bool { return o.Time.IsZero() && o.Number >= 0 }

// ReadOffset reads an offset as Doris writes one.
func ReadOffset(text string, zone *time.Location) (Offset, error) {
	switch strings.ToUpper(text) {
	case "OFFSET_BEGINNING":
		return Offset{Number: Beginning}, nil
	case "OFFSET_END":
		return Offset{Number: End}, nil
	}
	if number, err := strconv.ParseUint(text, 10, 63); err == nil {
		return Offset{Number: int64(number)}, nil
	}
	if at, err := time.ParseInLocation(time.DateTime, text, zone); err == nil {
		return Offset{Time: time.UnixMilli(max(at.UnixMilli(), 0))}, nil
	}
	return Offset{}, sqlerr.New(sqlerr.InvalidParameterValue, `"%s" is not an offset`, text).
		WithHint("Give a number, OFFSET_BEGINNING, OFFSET_END, or a time such as 2026-05-22 11:00:00.")
}

// Shown returns a job's source as a statement would give it to go on from a position, but with no secret.
func Shown(job *catalog.Job, at catalog.Position) []catalog.Property {
	source := slices.Clone(job.Source)
	for i := range source {
		if IsSecret(source[i].Name) {
			source[i].Value = "******"
		}
	}
	partitions, _ := readPartitions(catalog.Lookup(source, partitionsName))
	var offsets []string
	for _, partition := range partitions {
		offset, _ := job.Pending(partition, at)
		if next, isKnown := at.Offsets[partition]; offset == "" && isKnown {
			offset = strconv.FormatInt(next, 10)
		}
		offsets = append(offsets, cmp.Or(offset, catalog.Lookup(source, defaultName), "OFFSET_END"))
	}
	if offsets != nil {
		source = append(source, catalog.Property{Name: offsetsName, Value: strings.Join(offsets, ",")})
	}
	return source
}

// MovesDefault reports whether an ALTER changes where the job would start, but not the topic that it may have started on.
func MovesDefault(old, next catalog.JobOptions) bool {
	differs := func(name string) bool { return catalog.Lookup(old.Source, name) != catalog.Lookup(next.Source, name) }
	return differs(defaultName) && !differs(topicName)
}

// ListOf writes partitions as kafka_partitions takes them.
func ListOf(partitions []int32) string {
	numbers := make([]string, len(partitions))
	for i, partition := range partitions {
		numbers[i] = strconv.Itoa(int(partition))
	}
	return strings.Join(numbers, ",")
}
