/* A layer of the OpenCL loader that logs builds and launches, for `clwglint record`. log.py reads the log.
 *
 * It needs no OpenCL header: the loader's dispatch table is an array of functions, in the order of cl_icd.h.
 * A line is appended before its call is passed on, so a crash loses nothing. Sources and builds are named by
 * the hash of their contents, so that all the processes of a run can share one log.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *handle;
typedef uint64_t u64;

enum slot {
    GetDeviceInfo = 3, CreateBuffer = 14, RetainMemObject = 17, ReleaseMemObject = 18, GetMemObjectInfo = 20,
    CreateProgramWithSource = 26, CreateProgramWithBinary = 27, BuildProgram = 30, GetProgramInfo = 32,
    CreateKernel = 34, CreateKernelsInProgram = 35, SetKernelArg = 38, GetKernelInfo = 39,
    EnqueueNDRangeKernel = 59, EnqueueTask = 60, CreateSubBuffer = 82, CreateProgramWithBuiltInKernels = 97,
    CompileProgram = 98, LinkProgram = 99, SVMAlloc = 126, SVMFree = 127, SetKernelArgSVMPointer = 134,
    CloneKernel = 137, CreateProgramWithIL = 138, CreateBufferWithProperties = 146, SLOTS
};
enum query {
    DEVICE_MAX_WORK_GROUP_SIZE = 0x1004, DEVICE_LOCAL_MEM_SIZE = 0x1023, DEVICE_NAME = 0x102B,
    DEVICE_EXTENSIONS = 0x1030, MEM_FLAGS = 0x1101, MEM_SIZE = 0x1102, MEM_OFFSET = 0x1108,
    PROGRAM_DEVICES = 0x1163, KERNEL_FUNCTION_NAME = 0x1190, LAYER_API_VERSION = 0x4240
};
enum { INVALID_VALUE = -30, LAYER_API_1_0 = 100 };
enum {
    BUCKETS = 1 << 14, MOST_ARGUMENTS = 1024, MOST_DEVICES = 64, MOST_VALUE_BYTES = 4096,
    MOST_ALIKE = 16,       /* launches of a kernel whose numbers are all of the same magnitudes */
    MOST_PER_KERNEL = 2048
};

static void *next[SLOTS];
#define NEXT(name) ((__typeof__(&name##_))next[name])
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *log_path;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void *resized(void *memory, size_t size)
{
    if (!(memory = realloc(memory, size ? size : 1)))
        abort();
    return memory;
}

/* ---- Lines of the log. All that follows is done under the lock. ---- */

typedef struct { char *text; size_t length, room; } line;

static void add_bytes(line *to, const char *bytes, size_t count)
{
    if (to->length + count >= to->room)
        to->text = resized(to->text, to->room = 2 * (to->length + count) + 64);
    memcpy(to->text + to->length, bytes, count);
    to->length += count;
}

static void add(line *to, const char *text) { add_bytes(to, text, strlen(text)); }

static void add_number(line *to, const char *before, u64 number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    add(to, before);
    add_bytes(to, first, digits + sizeof digits - first);
}

static void add_hex(line *to, const char *before, const void *data, size_t count)
{
    add(to, before);
    for (const unsigned char *byte = data; count--; byte++)
        add_bytes(to, (char[]){"0123456789abcdef"[*byte >> 4], "0123456789abcdef"[*byte & 15]}, 2);
}

static void add_string(line *to, const char *text) { add_hex(to, " ", text, text ? strlen(text) : 0); }

static u64 mix(u64 hash, u64 value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 29;
}

static u64 hash_of(const char *text, size_t length)
{
    u64 hash = mix(1, length);
    for (size_t at = 0; at < length; at += 8) {
        u64 word = 0;
        memcpy(&word, text + at, length - at < 8 ? length - at : 8);
        hash = mix(hash, word);
    }
    return hash;
}

/* The file is opened for each line, since the program may close or reuse any descriptor. */
static void write_line(const char *kind, u64 number, const line *rest)
{
    const int saved = errno, file = log_path ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        line whole = {0};
        add(&whole, "\n");
        add(&whole, kind);
        add_number(&whole, " ", number);
        if (rest && rest->length)
            add_bytes(&whole, rest->text, rest->length);
        add(&whole, ";"); /* a torn line lacks this */
        while (write(file, whole.text, whole.length) < 0 && errno == EINTR) {}
        free(whole.text);
        close(file);
    }
    errno = saved;
}

/* ---- What is known of each handle. Creating one resets it, since addresses are reused. ---- */

typedef struct { u64 allocation, offset, size, flags; } region;
typedef struct { enum { UNSET, VALUE, LOCAL, BUFFER, UNKNOWN } kind; size_t size; void *value; region buffer; } argument;
enum table { PROGRAMS, KERNELS, BUFFERS, LINES, TALLIES };

typedef struct entry {
    struct entry *later;
    enum table table;
    u64 key;
    u64 source, build;   /* of a program or a kernel; 0 if it was not made from source */
    line text;           /* a kernel's name; or in a tally, the last launch that was left out */
    argument *arguments; /* of a kernel */
    unsigned count;      /* a kernel's arguments, a buffer's references, or a tally */
    region buffer;
} entry;
static entry *buckets[BUCKETS];

typedef struct shared { struct shared *older; char *start; region memory; } shared;
static shared *svm;
static u64 allocations;

static entry **link_to(enum table table, u64 key)
{
    entry **link = &buckets[mix(table, key) % BUCKETS];
    while (*link && ((*link)->table != table || (*link)->key != key))
        link = &(*link)->later;
    return link;
}

static entry *find(enum table table, handle object) { return *link_to(table, (uintptr_t)object); }

static entry *find_or_add(enum table table, u64 key)
{
    entry **link = link_to(table, key);
    if (!*link)
        *(*link = resized(NULL, sizeof(entry))) = (entry){.table = table, .key = key};
    return *link;
}

static void forget(enum table table, handle object)
{
    entry **link = link_to(table, (uintptr_t)object), *old = *link;
    if (!old)
        return;
    *link = old->later;
    for (unsigned i = 0; old->arguments && i < old->count; i++)
        free(old->arguments[i].value);
    free(old->arguments);
    free(old->text.text);
    free(old);
}

static entry *create(enum table table, handle object)
{
    forget(table, object);
    return find_or_add(table, (uintptr_t)object);
}

/* Logs a line unless it has been logged, frees it, and returns the number that names it. */
static u64 write_once(const char *kind, line *rest)
{
    const u64 name = mix(hash_of(rest->text, rest->length), kind[0]) | 1;
    if (!find_or_add(LINES, name)->count++)
        write_line(kind, name, rest);
    free(rest->text);
    return name;
}

static int ask(enum slot slot, handle object, enum query query, size_t size, void *value, size_t *length)
{
    return ((int (*)(handle, unsigned, size_t, void *, size_t *))next[slot])(object, query, size, value, length);
}

static u64 ask_number(enum slot slot, handle object, enum query query)
{
    u64 number = 0;
    ask(slot, object, query, sizeof number, &number, NULL);
    return number;
}

static void add_answer(line *to, enum slot slot, handle object, enum query query)
{
    size_t length = 0;
    ask(slot, object, query, 0, NULL, &length);
    char *text = memset(resized(NULL, length + 1), 0, length + 1);
    ask(slot, object, query, length, text, NULL);
    add_string(to, text);
    free(text);
}

/* ---- Programs ---- */

static handle CreateProgramWithSource_(handle context, unsigned count, const char **strings, const size_t *lengths, int *error)
{
    handle program = NEXT(CreateProgramWithSource)(context, count, strings, lengths, error);
    if (program) {
        line text = {0};
        add(&text, " ");
        for (unsigned i = 0; i < count; i++)
            add_hex(&text, "", strings[i], lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : strlen(strings[i]));
        lock();
        create(PROGRAMS, program)->source = write_once("source", &text);
        unlock();
    }
    return program;
}

static handle without_source(handle program)
{
    lock();
    forget(PROGRAMS, program);
    unlock();
    return program;
}

static handle CreateProgramWithBinary_(handle context, unsigned count, void *devices, void *lengths, void *binaries, int *statuses, int *error)
{
    return without_source(NEXT(CreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses, error));
}

static handle CreateProgramWithIL_(handle context, void *code, size_t length, int *error)
{
    return without_source(NEXT(CreateProgramWithIL)(context, code, length, error));
}

static handle CreateProgramWithBuiltInKernels_(handle context, unsigned count, void *devices, char *names, int *error)
{
    return without_source(NEXT(CreateProgramWithBuiltInKernels)(context, count, devices, names, error));
}

/* Of the devices of a build, the one that takes the largest groups. */
static void add_device(line *to, handle program, unsigned count, const handle *devices)
{
    handle all[MOST_DEVICES], best = NULL;
    if (!devices) {
        size_t length = 0;
        count = ask(GetProgramInfo, program, PROGRAM_DEVICES, sizeof all, all, &length) ? 0 : length / sizeof *all;
        devices = all;
    }
    u64 largest = 0;
    for (unsigned i = 0; i < count; i++) {
        const u64 items = ask_number(GetDeviceInfo, devices[i], DEVICE_MAX_WORK_GROUP_SIZE);
        if (items >= largest)
            largest = items, best = devices[i];
    }
    add_answer(to, GetDeviceInfo, best, DEVICE_NAME);
    add_number(to, " ", largest);
    add_number(to, " ", ask_number(GetDeviceInfo, best, DEVICE_LOCAL_MEM_SIZE));
    add_answer(to, GetDeviceInfo, best, DEVICE_EXTENSIONS);
}

static u64 log_build(handle program, unsigned count, const handle *devices, const char *options,
                     unsigned header_count, const handle *headers, const char **names)
{
    line text = {0}, device = {0};
    char folder[4096];
    u64 build = 0;
    add_device(&device, program, count, devices);
    lock();
    entry *known = find(PROGRAMS, program);
    if (known && known->source) {
        add_number(&text, " ", known->source);
        add_string(&text, options);
        add_string(&text, getcwd(folder, sizeof folder));
        add_bytes(&text, device.text, device.length);
        for (unsigned i = 0; headers && names && i < header_count; i++) {
            const entry *header = find(PROGRAMS, headers[i]);
            add_string(&text, names[i]);
            add_number(&text, " ", header ? header->source : 0);
        }
        build = known->build = write_once("build", &text);
    }
    unlock();
    free(device.text);
    return build;
}

static int log_outcome(u64 build, int error)
{
    if (build && error) {
        lock();
        write_line("failed", build, NULL);
        unlock();
    }
    return error;
}

static int BuildProgram_(handle program, unsigned count, const handle *devices, const char *options, void *notify, void *data)
{
    const u64 build = log_build(program, count, devices, options, 0, NULL, NULL);
    return log_outcome(build, NEXT(BuildProgram)(program, count, devices, options, notify, data));
}

static int CompileProgram_(handle program, unsigned count, const handle *devices, const char *options,
                           unsigned header_count, const handle *headers, const char **names, void *notify, void *data)
{
    const u64 build = log_build(program, count, devices, options, header_count, headers, names);
    return log_outcome(build, NEXT(CompileProgram)(program, count, devices, options, header_count, headers, names, notify, data));
}

static handle LinkProgram_(handle context, unsigned count, const handle *devices, const char *options,
                           unsigned unit_count, const handle *units, void *notify, void *data, int *error)
{
    handle program = NEXT(LinkProgram)(context, count, devices, options, unit_count, units, notify, data, error);
    if (program) {
        line text = {0};
        lock();
        for (unsigned i = 0; i < unit_count; i++) {
            const entry *unit = find(PROGRAMS, units[i]);
            add_number(&text, " ", unit ? unit->build : 0);
        }
        create(PROGRAMS, program)->build = write_once("link", &text);
        unlock();
    }
    return program;
}

/* ---- Memory. A buffer is known only while the program holds it: an extension may reuse its address. ---- */

static handle new_buffer(handle buffer, handle parent)
{
    if (!buffer)
        return NULL;
    region memory = {0, ask_number(GetMemObjectInfo, buffer, MEM_OFFSET), ask_number(GetMemObjectInfo, buffer, MEM_SIZE),
                     ask_number(GetMemObjectInfo, buffer, MEM_FLAGS)};
    lock();
    const entry *whole = find(BUFFERS, parent);
    memory.allocation = whole ? whole->buffer.allocation : ++allocations;
    entry *known = create(BUFFERS, buffer);
    known->buffer = memory;
    known->count = 1;
    unlock();
    return buffer;
}

static handle CreateBuffer_(handle context, u64 flags, size_t size, void *host, int *error)
{
    return new_buffer(NEXT(CreateBuffer)(context, flags, size, host, error), NULL);
}

static handle CreateBufferWithProperties_(handle context, void *properties, u64 flags, size_t size, void *host, int *error)
{
    return new_buffer(NEXT(CreateBufferWithProperties)(context, properties, flags, size, host, error), NULL);
}

static handle CreateSubBuffer_(handle parent, u64 flags, unsigned type, void *part, int *error)
{
    return new_buffer(NEXT(CreateSubBuffer)(parent, flags, type, part, error), parent);
}

static void count_references(handle buffer, int change)
{
    lock();
    entry *known = find(BUFFERS, buffer);
    if (known && !(known->count += change))
        forget(BUFFERS, buffer);
    unlock();
}

static int RetainMemObject_(handle buffer)
{
    count_references(buffer, 1);
    return NEXT(RetainMemObject)(buffer);
}

static int ReleaseMemObject_(handle buffer)
{
    count_references(buffer, -1);
    return NEXT(ReleaseMemObject)(buffer);
}

static void *SVMAlloc_(handle context, u64 flags, size_t size, unsigned alignment)
{
    char *start = NEXT(SVMAlloc)(context, flags, size, alignment);
    if (start) {
        shared *added = resized(NULL, sizeof *added);
        lock();
        *added = (shared){svm, start, {++allocations, 0, size, flags}};
        svm = added;
        unlock();
    }
    return start;
}

static void SVMFree_(handle context, void *start)
{
    lock();
    shared **link = &svm;
    while (*link && (*link)->start != start)
        link = &(*link)->older;
    shared *freed = *link;
    if (freed)
        *link = freed->older;
    unlock();
    free(freed);
    NEXT(SVMFree)(context, start);
}

/* ---- Kernels and their arguments ---- */

static handle new_kernel(handle kernel, handle program)
{
    if (!kernel)
        return NULL;
    line name = {0};
    add_answer(&name, GetKernelInfo, kernel, KERNEL_FUNCTION_NAME);
    lock();
    const entry *built = find(PROGRAMS, program);
    entry *known = create(KERNELS, kernel);
    known->build = built ? built->build : 0;
    known->text = name;
    unlock();
    return kernel;
}

static handle CreateKernel_(handle program, const char *name, int *error)
{
    return new_kernel(NEXT(CreateKernel)(program, name, error), program);
}

static int CreateKernelsInProgram_(handle program, unsigned room, handle *kernels, unsigned *count)
{
    unsigned made = 0;
    const int error = NEXT(CreateKernelsInProgram)(program, room, kernels, count ? count : &made);
    for (unsigned i = 0; !error && kernels && i < (count ? *count : made); i++)
        new_kernel(kernels[i], program);
    return error;
}

static void set_argument(entry *kernel, unsigned index, argument given)
{
    if (!kernel || index >= MOST_ARGUMENTS)
        return;
    if (index >= kernel->count)
        kernel->arguments = resized(kernel->arguments, (index + 1) * sizeof given);
    while (kernel->count <= index)
        kernel->arguments[kernel->count++] = (argument){UNSET};
    given.value = given.kind == VALUE ? memcpy(resized(NULL, given.size), given.value, given.size) : NULL;
    free(kernel->arguments[index].value);
    kernel->arguments[index] = given;
}

static handle CloneKernel_(handle original, int *error)
{
    handle clone = new_kernel(NEXT(CloneKernel)(original, error), NULL);
    lock();
    entry *from = find(KERNELS, original), *to = find(KERNELS, clone);
    if (from && to) {
        to->build = from->build;
        for (unsigned i = 0; i < from->count; i++)
            set_argument(to, i, from->arguments[i]);
    }
    unlock();
    return clone;
}

/* An argument that the runtime refuses is kept too, since checking can say what is wrong with it. */
static int SetKernelArg_(handle kernel, unsigned index, size_t size, const void *value)
{
    const int error = NEXT(SetKernelArg)(kernel, index, size, value);
    handle object = NULL;
    if (value && size == sizeof object)
        memcpy(&object, value, size);
    lock();
    const entry *buffer = find(BUFFERS, object);
    argument given = {!value ? LOCAL : buffer ? BUFFER : size <= MOST_VALUE_BYTES ? VALUE : UNKNOWN, size, (void *)value};
    if (buffer)
        given.buffer = buffer->buffer;
    else if (value && error) /* its bytes may not all be there to read */
        given.kind = UNKNOWN;
    set_argument(find(KERNELS, kernel), index, given);
    unlock();
    return error;
}

static int SetKernelArgSVMPointer_(handle kernel, unsigned index, const char *pointer)
{
    argument given = {UNKNOWN, sizeof pointer};
    lock();
    for (const shared *each = svm; each && given.kind == UNKNOWN; each = each->older) {
        const u64 offset = (uintptr_t)pointer - (uintptr_t)each->start;
        if (offset < each->memory.size) {
            given.kind = BUFFER;
            given.buffer = (region){each->memory.allocation, offset, each->memory.size - offset, each->memory.flags};
        }
    }
    set_argument(find(KERNELS, kernel), index, given);
    unlock();
    return NEXT(SetKernelArgSVMPointer)(kernel, index, pointer);
}

/* ---- Launches ---- */

typedef struct { handle kernel; unsigned dimensions; const size_t *offset, *global, *local; } launch;

static u64 magnitude(u64 number) { return number ? 64 - __builtin_clzll(number) : 0; }

static void add_sizes(line *to, unsigned dimensions, const size_t *sizes)
{
    add(to, " ");
    for (unsigned i = 0; sizes && i < dimensions; i++)
        add_number(to, i ? "," : "", sizes[i]);
}

/* Adds a launch to a line, and returns a hash that is equal for launches that are much alike. */
static u64 describe(line *to, const entry *kernel, launch call)
{
    add_number(to, " ", kernel->build);
    add_bytes(to, kernel->text.text, kernel->text.length);
    add_sizes(to, call.dimensions, call.local);
    u64 likeness = hash_of(to->text, to->length);
    add_sizes(to, call.dimensions, call.global);
    add_sizes(to, call.dimensions, call.offset);
    for (unsigned i = 0; call.global && i < call.dimensions; i++)
        likeness = mix(likeness, magnitude(call.global[i]));
    for (unsigned i = 0; i < kernel->count; i++) {
        const argument *each = &kernel->arguments[i];
        u64 number = 0, first = 0;
        if (each->kind == VALUE) {
            add_hex(to, " value:", each->value, each->size);
            memcpy(&number, each->value, each->size < sizeof number ? each->size : sizeof number);
        } else if (each->kind == BUFFER) {
            while (kernel->arguments[first].buffer.allocation != each->buffer.allocation)
                first++;
            add_number(to, " buffer:", first);
            add_number(to, ",", each->buffer.offset);
            add_number(to, ",", number = each->buffer.size);
            add_number(to, ",", each->buffer.flags);
        } else {
            add_number(to, each->kind == LOCAL ? " local:" : each->kind == UNSET ? " unset:" : " unknown:", number = each->size);
        }
        likeness = mix(mix(mix(likeness, each->kind), first), magnitude(number));
    }
    return likeness;
}

/* Logs a new launch, unless many like it have been. `error` is 0 before the call, or else why it failed. */
static void log_launch(launch call, int error)
{
    static line text;
    lock();
    const entry *kernel = find(KERNELS, call.kernel);
    if (kernel && call.dimensions >= 1 && call.dimensions <= 3) {
        text.length = 0;
        const u64 likeness = mix(describe(&text, kernel, call), error), name = mix(hash_of(text.text, text.length), error);
        if (!*link_to(LINES, name)) {
            entry *all = find_or_add(TALLIES, mix(mix(hash_of(kernel->text.text, kernel->text.length), kernel->build), error));
            entry *alike = all->count < MOST_PER_KERNEL ? find_or_add(TALLIES, likeness) : NULL;
            if (alike && alike->count < MOST_ALIKE) {
                alike->count++, all->count++;
                find_or_add(LINES, name);
                write_line("launch", abs(error), &text);
            } else if (!error) {
                all->text.length = 0;
                add_bytes(&all->text, text.text, text.length);
            }
        }
    }
    unlock();
}

/* The last round of a long loop is the likeliest to overrun a buffer. */
__attribute__((destructor)) static void log_last_launches(void)
{
    if (pthread_mutex_trylock(&mutex))
        return;
    for (unsigned i = 0; i < BUCKETS; i++)
        for (const entry *each = buckets[i]; each; each = each->later)
            if (each->table == TALLIES && each->text.length)
                write_line("launch", 0, &each->text);
    unlock();
}

static int log_refusal(launch call, int error)
{
    if (error)
        log_launch(call, error);
    return error;
}

static int EnqueueNDRangeKernel_(handle queue, handle kernel, unsigned dimensions, const size_t *offset, const size_t *global,
                                 const size_t *local, unsigned count, void *events, void *event)
{
    const launch call = {kernel, dimensions, offset, global, local};
    log_launch(call, 0);
    return log_refusal(call, NEXT(EnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count, events, event));
}

static int EnqueueTask_(handle queue, handle kernel, unsigned count, void *events, void *event)
{
    const size_t one = 1;
    const launch call = {kernel, 1, NULL, &one, &one};
    log_launch(call, 0);
    return log_refusal(call, NEXT(EnqueueTask)(queue, kernel, count, events, event));
}

/* ---- What the loader calls ---- */

#define HOOK(name) [name] = (void *)name##_
static void *hooks[SLOTS] = {
    HOOK(CreateProgramWithSource), HOOK(CreateProgramWithBinary), HOOK(CreateProgramWithIL),
    HOOK(CreateProgramWithBuiltInKernels), HOOK(BuildProgram), HOOK(CompileProgram), HOOK(LinkProgram),
    HOOK(CreateBuffer), HOOK(CreateBufferWithProperties), HOOK(CreateSubBuffer), HOOK(RetainMemObject),
    HOOK(ReleaseMemObject), HOOK(SVMAlloc), HOOK(SVMFree), HOOK(CreateKernel), HOOK(CreateKernelsInProgram),
    HOOK(CloneKernel), HOOK(SetKernelArg), HOOK(SetKernelArgSVMPointer), HOOK(EnqueueNDRangeKernel), HOOK(EnqueueTask),
};

int clGetLayerInfo(unsigned name, size_t size, void *value, size_t *length)
{
    const uint32_t version = LAYER_API_1_0;
    if (name != LAYER_API_VERSION || (value && size < sizeof version))
        return INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (length)
        *length = sizeof version;
    return 0;
}

int clInitLayer(unsigned count, void *const *target, unsigned *own_count, void ***own)
{
    const char *path = getenv("CLWGLINT_RECORD_LOG");
    if (!path)
        return INVALID_VALUE;
    *own_count = count < SLOTS ? count : SLOTS;
    *own = hooks;
    memcpy(next, target, *own_count * sizeof *next);
    if (!log_path) { /* a process may have two loaders, such as a wheel's and the system's */
        log_path = strdup(path);
        pthread_atfork(lock, unlock, unlock);
        write_line("start", 0, NULL);
    }
    return 0;
}

/* Newer loaders skip a layer that lacks this. */
int clInitLayerWithProperties(unsigned count, void *const *target, unsigned *own_count, void ***own, const void *properties)
{
    (void)properties;
    return clInitLayer(count, target, own_count, own);
}
