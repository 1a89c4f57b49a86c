/* Shortens kernel names. A template's name may run to kilobytes, of which a few words matter: what
 * the kernel does, and whatever tells it from the recording's other kernels. */
#include <ctype.h>
#include <string.h>

#include "common/map.h"
#include "tools/escape.h"
#include "tools/wording/names.h"

#define MOST_TELLING 3 /* words */
#define LEAST_BASE_WIDTH 10
#define HASH_WIDTH 4

struct word {
    const char *text;
    int depth; /* in angle brackets */
};

struct known_name {
    uint64_t key;
    const char *whole;
    const char *plain; /* without namespaces; NULL until it is taken apart */
    const char *base;
    LIST(struct word) words; /* of its template arguments */
    const struct word *gist; /* the one that says what it does; may be NULL */
};

/* Which name a short one has been given to. */
struct label {
    uint64_t key;
    const struct known_name *owner;
};

static struct map names, labels;
static LIST(struct known_name *) all_names;

static struct known_name *known(const char *name) {
    struct known_name *found = map_entry(&names, hash_text(0, name), sizeof *found);
    if (!found->whole) {
        found->whole = format("%s", name);
        *APPEND(all_names) = found;
    }
    return found;
}

void expect_name(const char *name) {
    known(name);
}

/* In place: "at::native::f<c10::Half>" becomes "f<Half>". */
static char *unqualified(char *name) {
    char *end = name;
    for (const char *c = name; *c; c++) {
        if (c[0] != ':' || c[1] != ':') {
            *end++ = *c;
            continue;
        }
        static const char anonymous[] = "(anonymous namespace)";
        char *start = end;
        while (start > name && !strchr("<>(),* }", start[-1]))
            start--;
        if ((size_t)(end - name) >= strlen(anonymous) &&
            strncmp(end - strlen(anonymous), anonymous, strlen(anonymous)) == 0)
            start = end - strlen(anonymous);
        end = start < end ? start : mempcpy(end, "::", 2);
        c++;
    }
    *end = '\0';
    return name;
}

/* "direct_copy_kernel_cuda" becomes "direct_copy", and "MulFunctor" "Mul". */
static const char *without_filler(const char *text, size_t length) {
    static const char *const fillers[] = {"_kernel", "Kernel", "_cuda",   "CUDA",
                                          "_impl",   "Impl",   "Functor", "_functor"};
    char *word = format("%.*s", (int)length, text);
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        char *at = strstr(word, fillers[i]);
        const char *rest = at ? at + strlen(fillers[i]) : NULL;
        if (at && !islower((unsigned char)*rest))
            memmove(at, rest, strlen(rest) + 1);
    }
    word += strspn(word, "_");
    return isalpha((unsigned char)*word) ? word : format("%.*s", (int)length, text);
}

static bool is_among(const char *word, const char *const *words, size_t count) {
    return find_word((struct slice){word, strlen(word)}, words, count) >= 0;
}

/* A function's parameters only repeat the template's. A lambda's are its data types. */
static void find_words(struct known_name *name, const char *text) {
    static const char *const syntax[] = {"lambda", "operator", "const"};
    int depth = 0;
    int hidden = 0; /* in how many round brackets */
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
        const char *word = length && !hidden ? without_filler(text, length) : NULL;
        if (word && !is_among(word, syntax, COUNT_OF(syntax)))
            *APPEND(name->words) = (struct word){.text = word, .depth = depth};
        depth += (*text == '<') - (*text == '>');
        hidden += (*text == '(') - (*text == ')' && hidden);
        text += starts_with(text, "lambda(") ? strlen("lambda(") : MAX(length, 1);
    }
}

static bool says_what_it_does(const struct word *word) {
    static const char *const types[] = {"float",    "double",   "int",        "long",  "short",
                                        "char",     "unsigned", "signed",     "bool",  "true",
                                        "false",    "void",     "Half",       "array", "OpaqueType",
                                        "BFloat16", "complex",  "nv_bfloat16"};
    return isalpha((unsigned char)*word->text) && !is_among(word->text, types, COUNT_OF(types)) &&
           !starts_with(word->text, "TensorList");
}

/* Wrappers hold the functor that does the work, so it is the first that holds no other. */
static void find_gist(struct known_name *name) {
    EACH_ITEM (word, name->words) {
        if (name->gist && word->depth <= name->gist->depth)
            return;
        if (says_what_it_does(word))
            name->gist = word;
    }
}

static void take_apart(struct known_name *name) {
    if (name->plain)
        return;
    name->plain = unqualified(format("%s", name->whole));
    const size_t length = strcspn(name->plain, "<");
    name->base = name->plain[length] ? without_filler(name->plain, length) : name->plain;
    find_words(name, name->plain + length);
    find_gist(name);
}

static const char *word_at(const struct known_name *name, size_t place) {
    return place < name->words.count ? name->words.items[place].text : "";
}

/* Whether `other` would print alike with the words at these places. */
static bool looks_alike(const struct known_name *name, const struct known_name *other,
                        const size_t *places, size_t count) {
    if (strcmp(name->base, other->base) != 0 ||
        strcmp(name->gist ? name->gist->text : "", other->gist ? other->gist->text : "") != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(word_at(name, places[i]), word_at(other, places[i])) != 0)
            return false;
    return true;
}

/* Where they first differ; but in a word, if they do, as a data type says more than a tile's size.
 * The count of its words if nowhere. */
static size_t telling_place(const struct known_name *name, const struct known_name *other) {
    size_t first = name->words.count;
    for (size_t place = 0; place < name->words.count; place++) {
        if (strcmp(word_at(name, place), word_at(other, place)) == 0)
            continue;
        if (isalpha((unsigned char)*word_at(name, place)))
            return place;
        first = MIN(first, place);
    }
    return first;
}

/* NULL if none is needed. */
static const char *telling_words(const struct known_name *name) {
    size_t places[MOST_TELLING];
    size_t count = 0;
    const char *text = name->gist ? name->gist->text : NULL;
    EACH_ITEM (other, all_names) {
        take_apart(*other);
        if (count == MOST_TELLING || !looks_alike(name, *other, places, count))
            continue;
        const size_t place = telling_place(name, *other);
        if (place == name->words.count)
            continue;
        places[count++] = place;
        text = text ? format("%s,%s", text, word_at(name, place)) : word_at(name, place);
    }
    return text;
}

static bool shares_base(const struct known_name *name) {
    EACH_ITEM (other, all_names)
        if (*other != name && strcmp((*other)->base, name->base) == 0)
            return true;
    return false;
}

static const char *shortened(const struct known_name *name, size_t width) {
    if (text_width(name->whole) <= width)
        return name->whole;
    if (text_width(name->plain) <= width || !name->words.count || width < 2 * LEAST_BASE_WIDTH)
        return text_clipped(name->plain, width);
    const size_t room = width - strlen("<>");
    const char *words = telling_words(name);
    if (!words || (text_width(name->base) + text_width(words) > room && !shares_base(name)))
        return text_clipped(format("%.*s", (int)strcspn(name->plain, "<"), name->plain), width);
    words = text_clipped(words, room - MIN(text_width(name->base), LEAST_BASE_WIDTH));
    return format("%s<%s>", text_clipped(name->base, room - text_width(words)), words);
}

static bool claim(const char *text, const struct known_name *name) {
    struct label *label = map_entry(&labels, hash_text(0, text), sizeof *label);
    const struct known_name *namesake = map_find(&names, label->key);
    if (!label->owner)
        label->owner = namesake ? namesake : name;
    return label->owner == name;
}

/* Names that still come out alike get a few digits of their hashes. */
const char *short_name(const char *name, size_t width) {
    struct known_name *found = known(name);
    take_apart(found);
    const char *text = shortened(found, width);
    for (uint64_t hash = found->key; !claim(text, found); hash++)
        text = format("%s#%03x", shortened(found, MAX(width, 2 * HASH_WIDTH) - HASH_WIDTH),
                      (unsigned)(hash % (0x1000 + labels.count / 0x800 * 0x1000)));
    return text;
}
