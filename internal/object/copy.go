package object

// Clone returns a deep copy; that of nil is nil.
func (o Object) Clone() Object {
	if o == nil {
		return nil
	}
	return copyMap(o)
}

// Copy returns a deep copy of value in the form that decoded JSON has. It also
// takes the Go forms that are handy for building objects, such as Object,
// []string and int.
func Copy(value any) any {
	switch v := value.(type) {
	case map[string]any:
		return copyMap(v)
	case Object:
		return copyMap(v)
	case map[string]string:
		return copyMap(v)
	case []any:
		return copyList(v)
	case []Object:
		return copyList(v)
	case []map[string]any:
		return copyList(v)
	case []string:
		return copyList(v)
	case int:
		return int64(v)
	default:
		return value
	}
}

func copyMap[T any](source map[string]T) map[string]any {
	copied := make(map[string]any, len(source))
	for key, value := range source {
		copied[key] = Copy(value)
	}
	return copied
}

func copyList[T any](source []T) []any {
	copied := make([]any, len(source))
	for i, value := range source {
		copied[i] = Copy(value)
	}
	return copied
}
