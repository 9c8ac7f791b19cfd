// Stand-ins for the headers of Linux (glibc), Windows and macOS, on amd64 and arm64.
//
// A line "//// NAME..." starts the text of the headers with those names. Only types
// and the macros that other headers test are here; no function is. A type whose members are left
// out is declared with __unknown, and whatever depends on its layout is then refused.
// TestSystemTypesMatchCompilers holds the rest against real compilers.
//
// What depends on a test of a macro that only the real header has is refused too; see tracker.go.
// After adding a header, write realmacros.txt.gz again.

//// predefined
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 201710L
#define __GNUC__ 12
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 0
#define __GNUC_STDC_INLINE__ 1
#define __TIMESTAMP__ __DATE__
#define __BASE_FILE__ __FILE__
#define __FILE_NAME__ __FILE__
#define __CHAR_BIT__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLT_EVAL_METHOD__ 0
#define __FINITE_MATH_ONLY__ 0
#define __NO_INLINE__ 1
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_INT128__ 16
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SCHAR_MAX__ 127
#define __SHRT_MAX__ 32767
#define __INT_MAX__ 2147483647
#define __LONG_LONG_MAX__ 9223372036854775807LL
#define __SIZE_MAX__ 18446744073709551615ULL
#define __INT8_TYPE__ signed char
#define __INT16_TYPE__ short
#define __INT32_TYPE__ int
#define __UINT8_TYPE__ unsigned char
#define __UINT16_TYPE__ unsigned short
#define __UINT32_TYPE__ unsigned
#define __UINT64_TYPE__ unsigned __INT64_TYPE__
#define __SIZE_TYPE__ unsigned __PTRDIFF_TYPE__
#define __INTPTR_TYPE__ __PTRDIFF_TYPE__
#define __UINTPTR_TYPE__ __SIZE_TYPE__

#if __target_amd64
#define __x86_64__ 1
#define __x86_64 1
#define __amd64__ 1
#define __amd64 1
#define __MMX__ 1
#define __SSE__ 1
#define __SSE2__ 1
#define __SSE_MATH__ 1
#define __SSE2_MATH__ 1
#else
#define __ARM_NEON 1
#define __ARM_FP 14
#define __ARM_FEATURE_UNALIGNED 1
#define __ARM_ARCH_ISA_A64 1
#define __aarch64__ 1
#define __AARCH64EL__ 1
#define __ARM_ARCH 8
#define __ARM_64BIT_STATE 1
#endif

#if __target_windows
#define _WIN32 1
#define _WIN64 1
#define WIN32 1
#define WIN64 1
#define WINNT 1
#define __WIN32 1
#define __WIN32__ 1
#define __WIN64 1
#define __WIN64__ 1
#define __MSVCRT__ 1
#define __MINGW32__ 1
#define __MINGW64__ 1
#define __SIZEOF_LONG__ 4
#define __LONG_MAX__ 2147483647L
#define __PTRDIFF_TYPE__ long long
#define __INT64_TYPE__ long long
#define __WCHAR_TYPE__ unsigned short
#define __WCHAR_MAX__ 65535
#define __SIZEOF_WCHAR_T__ 2
#define sysv_abi __other_convention
#define __sysv_abi__ __other_convention
#else
#define __LP64__ 1
#define _LP64 1
#define __SIZEOF_LONG__ 8
#define __LONG_MAX__ 9223372036854775807L
#define __PTRDIFF_TYPE__ long
#define __SIZEOF_WCHAR_T__ 4
#define ms_abi __other_convention
#define __ms_abi__ __other_convention
#endif

#if __target_linux
#define __linux__ 1
#define __linux 1
#define __gnu_linux__ 1
#define __unix__ 1
#define __unix 1
#define __ELF__ 1
#define __INT64_TYPE__ long
#if __target_arm64
#define __CHAR_UNSIGNED__ 1
#define __WCHAR_TYPE__ unsigned
#define __WCHAR_MAX__ 4294967295U
#else
#define __WCHAR_TYPE__ int
#define __WCHAR_MAX__ 2147483647
#endif
#endif

#if __target_darwin
#define __APPLE__ 1
#define __APPLE_CC__ 6000
#define __MACH__ 1
#define __LITTLE_ENDIAN__ 1
#define __INT64_TYPE__ long long
#define __WCHAR_TYPE__ int
#define __WCHAR_MAX__ 2147483647
#if __target_arm64
#define __arm64 1
#define __arm64__ 1
#define __ARM_NEON__ 1
#else
#define __SSE3__ 1
#define __SSSE3__ 1
#define __SSE4_1__ 1
#endif
#endif

#if __target_linux
#define __by_system(on_linux, on_darwin, on_windows) on_linux
#elif __target_darwin
#define __by_system(on_linux, on_darwin, on_windows) on_darwin
#else
#define __by_system(on_linux, on_darwin, on_windows) on_windows
#endif

// Microsoft's words are known on all targets, so that a header written for Windows alone parses.
#define __int8 char
#define __int16 short
#define __int32 int
#define __int64 long long
#define __cdecl
#define _cdecl
#define __stdcall
#define _stdcall
#define __fastcall
#define __unaligned
#define __forceinline static inline
#define __pragma(x) _Pragma(#x)
#define __declspec(x) __attribute__((__declspec_##x))
#define __declspec_align(n) aligned(n)
#define __vectorcall __attribute__((__other_convention))
#define __vectorcall__ __other_convention
#define __other_convention _Pragma("other_convention") other_convention

// A line "#attributes NAME..." makes __has_attribute true of each NAME and __NAME__, as it is in GCC 12.
#define __has_attribute(x) __has_attribute_##x
#attributes access alias aligned alloc_align alloc_size always_inline artificial assume_aligned cleanup cold common
#attributes const constructor copy deprecated designated_init destructor error externally_visible fallthrough flatten
#attributes format format_arg gnu_inline hot ifunc leaf malloc may_alias maybe_unused mode no_address_safety_analysis
#attributes no_icf no_instrument_function no_profile_instrument_function no_reorder no_sanitize no_sanitize_address
#attributes no_sanitize_coverage no_sanitize_thread no_sanitize_undefined no_split_stack no_stack_limit
#attributes no_stack_protector nocf_check noclone nocommon nodiscard noinit noinline noipa nonnull nonstring noplt
#attributes noreturn nothrow optimize packed patchable_function_entry persistent pure retain returns_nonnull
#attributes returns_twice scalar_storage_order section sentinel simd stack_protect symver tainted_args target
#attributes target_clones tls_model transparent_union unavailable uninitialized unused used vector_size visibility
#attributes warn_if_not_aligned warn_unused warn_unused_result warning weak weakref zero_call_used_regs
#if __target_amd64
#attributes cdecl fastcall force_align_arg_pointer gcc_struct interrupt ms_abi ms_hook_prologue ms_struct naked
#attributes regparm stdcall sysv_abi thiscall
#endif
#if __target_windows
#attributes dllexport dllimport selectany shared
#endif

#define __extension__
#define _Nullable
#define _Null_unspecified
#define __builtin_va_arg(list, type) (*(type *)0)
#define __builtin_types_compatible_p(a, b) __types_compatible
#define __builtin_offsetof(type, member) ((__SIZE_TYPE__) & (((type *)0)->member))
#define __unknown { char __bytes[1 << 30]; }
int __predefined_declarator;
typedef __SIZE_TYPE__ __predefined_size_t;
typedef __WCHAR_TYPE__ __predefined_wchar_t;
typedef __PTRDIFF_TYPE__ __predefined_ptrdiff_t;
typedef struct __va_list __unknown __builtin_va_list;

//// stddef.h crtdefs.h corecrt.h vcruntime.h _mingw.h
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __WCHAR_TYPE__ wchar_t;
typedef struct __max_align_t __unknown max_align_t;
#define NULL ((void *)0)
#define offsetof(type, member) __builtin_offsetof(type, member)
#if __target_windows
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
typedef int errno_t;
#include <features.h>
#endif

//// stdarg.h vadefs.h
typedef __builtin_va_list va_list, __gnuc_va_list;
#define va_arg(list, type) __builtin_va_arg(list, type)

//// stdbool.h
#define bool _Bool
#define true 1
#define false 0
#define __bool_true_false_are_defined 1

//// stdalign.h
#define alignas _Alignas
#define alignof _Alignof

//// stdnoreturn.h
#define noreturn _Noreturn

//// assert.h
#define static_assert _Static_assert
#define assert(x) ((void)0)

//// complex.h
#define complex _Complex

//// stdint.h
#include <features.h>
typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef short int16_t, int_least16_t;
typedef int int32_t, int_least32_t;
typedef __INT64_TYPE__ int64_t, int_least64_t, int_fast64_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
typedef unsigned short uint16_t, uint_least16_t;
typedef unsigned uint32_t, uint_least32_t;
typedef __UINT64_TYPE__ uint64_t, uint_least64_t, uint_fast64_t;
typedef __INTPTR_TYPE__ intptr_t, intmax_t;
typedef __UINTPTR_TYPE__ uintptr_t, uintmax_t;
#if __target_linux
typedef int64_t int_fast16_t, int_fast32_t;
typedef uint64_t uint_fast16_t, uint_fast32_t;
#else
#include <stddef.h>
typedef int32_t int_fast32_t;
typedef uint32_t uint_fast32_t;
#if __target_darwin
typedef int16_t int_fast16_t;
typedef uint16_t uint_fast16_t;
#else // MSVC and MinGW disagree
typedef struct __int_fast16_t __unknown int_fast16_t, uint_fast16_t;
#endif
#endif
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define INTPTR_MAX INT64_MAX
#define INTPTR_MIN INT64_MIN
#define INTMAX_MAX INT64_MAX
#define INTMAX_MIN INT64_MIN
#define PTRDIFF_MAX INT64_MAX
#define PTRDIFF_MIN INT64_MIN
#define UINTPTR_MAX UINT64_MAX
#define UINTMAX_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
#define WCHAR_MAX __WCHAR_MAX__
#define INT8_C(x) x
#define INT16_C(x) x
#define INT32_C(x) x
#define INT64_C(x) x##LL
#define INTMAX_C(x) x##LL
#define UINT8_C(x) x
#define UINT16_C(x) x
#define UINT32_C(x) x##U
#define UINT64_C(x) x##ULL
#define UINTMAX_C(x) x##ULL

//// inttypes.h
#include <stddef.h>
#include <stdint.h>
#if __target_linux
#define __PRI64 "l"
#else
#define __PRI64 "ll"
#endif
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 __PRI64 "d"
#define PRIi64 __PRI64 "i"
#define PRIu64 __PRI64 "u"
#define PRIx64 __PRI64 "x"
#define PRIX64 __PRI64 "X"

//// limits.h sys/syslimits.h linux/limits.h
#include <features.h>
#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#ifdef __CHAR_UNSIGNED__
#define CHAR_MAX 255
#define CHAR_MIN 0
#else
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#endif
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX __LONG_MAX__
#define LONG_MIN (-LONG_MAX - 1L)
#define ULONG_MAX (LONG_MAX * 2UL + 1UL)
#define LLONG_MAX __LONG_LONG_MAX__
#define LLONG_MIN (-LLONG_MAX - 1LL)
#define ULLONG_MAX 18446744073709551615ULL
#define SSIZE_MAX LLONG_MAX
#if __target_linux
#define PATH_MAX 4096
#define NAME_MAX 255
#elif __target_darwin
#define PATH_MAX 1024
#define NAME_MAX 255
#else
#define PATH_MAX 260
#endif

//// float.h
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MAX 0x1.fffffep127F
#define FLT_MIN 0x1p-126F
#define FLT_EPSILON 0x1p-23F
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52

//// math.h tgmath.h
typedef float float_t;
typedef double double_t;
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

//// features.h sys/cdefs.h
#define __BEGIN_DECLS
#define __END_DECLS
#if __target_linux
#define __GLIBC__ 2
#define __GLIBC_MINOR__ 28
#define __GLIBC_PREREQ(major, minor) ((major) * 100 + (minor) <= 228)
#define __GNUC_PREREQ(major, minor) ((major) * 100 + (minor) <= 1202)
#define __WORDSIZE 64
#define __THROW
#define __THROWNL
#define __wur
#define __nonnull(x)
#define __attribute_pure__
#define __attribute_const__
#define __attribute_malloc__
#define __attribute_deprecated__
#define __attribute_deprecated_msg__(text)
#define __attribute_alloc_align__(n)
#define __attribute_alloc_size__(n)
#define __attribute_format_arg__(n)
#define __attribute_maybe_unused__
#define __attribute_nonstring__
#define __attribute_returns_twice__
#define __attribute_warn_unused_result__
#define __attr_access(x)
#define __attr_access_none(n)
#define __attr_dealloc(function, n)
#define __attr_dealloc_free
#define __fortified_attr_access(mode, n, size)
#define __returns_nonnull
#define __restrict_arr
#define __flexarr []
#define __always_inline inline
#define __CONCAT(a, b) a##b
#define __STRING(x) #x
#define __HAVE_GENERIC_SELECTION 1
#define __P(parameters) parameters
// What glibc's own headers, such as math.h, declare by default.
#define __USE_ISOC99 1
#define __USE_ISOC11 1
#define __USE_MISC 1
#define __USE_XOPEN2K 1
#define __USE_XOPEN2K8 1
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#ifdef _GNU_SOURCE
#define __USE_GNU 1
#else
#define __GLIBC_USE(feature) 0
#endif
#elif __target_windows
#define __MINGW64_VERSION_MAJOR 10
#if __target_amd64
#define _M_X64 100
#define _M_AMD64 100
#else
#define _M_ARM64 1
#endif
#endif

//// endian.h sys/endian.h machine/endian.h
#if __target_linux
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#endif
#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define BYTE_ORDER LITTLE_ENDIAN

//// stdio.h
#include <stdarg.h>
#include <sys/types.h>
typedef struct __FILE FILE;
typedef struct __fpos_t __unknown fpos_t;
#define EOF (-1)
#if __target_linux
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#elif __target_darwin
#define BUFSIZ 1024
#define FILENAME_MAX 1024
#else
#define BUFSIZ 512
#define FILENAME_MAX 260
#endif

//// wchar.h wctype.h uchar.h tchar.h
#include <stdio.h>
#if __target_windows
typedef unsigned short wint_t;
#elif __target_darwin
typedef int wint_t;
#else
typedef unsigned wint_t;
#endif
typedef struct __mbstate_t __unknown mbstate_t;
typedef uint16_t char16_t;
typedef uint32_t char32_t;

//// sys/types.h stdlib.h string.h strings.h memory.h malloc.h alloca.h unistd.h io.h process.h direct.h
#include <features.h>
#include <stddef.h>
#include <stdint.h>
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define F_OK 0
#define X_OK 1
#define W_OK 2
#define R_OK 4
typedef __PTRDIFF_TYPE__ ssize_t, time_t;
#if __target_windows && _FILE_OFFSET_BITS == 64
typedef long long off_t;
#else
typedef long off_t;
#endif
#if __target_windows
#define _SSIZE_T_DEFINED
typedef long clock_t, _off_t;
typedef int64_t off64_t, __time64_t;
typedef unsigned short mode_t, ino_t;
typedef unsigned dev_t;
typedef struct __pid_t __unknown pid_t; // programs for MSVC choose their own
#else
#include <endian.h>
#include <sys/select.h>
typedef int pid_t, key_t;
typedef unsigned uid_t, gid_t, id_t, useconds_t;
typedef uint64_t ino_t;
typedef int64_t blkcnt_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, u_int16_t, ushort;
typedef unsigned u_int, u_int32_t, uint;
typedef unsigned long u_long;
typedef uint64_t u_int64_t;
typedef char *caddr_t;
#include <pthread.h>
#endif
#if __target_linux
typedef int64_t off64_t, loff_t, clock_t;
typedef uint64_t dev_t;
typedef unsigned mode_t;
typedef unsigned long ulong;
typedef int __int32_t, __pid_t;
typedef unsigned __uint32_t, __uid_t, __gid_t;
#define _POSIX_THREADS 200809L
typedef int clockid_t;
#elif __target_darwin
typedef uint64_t clock_t;
typedef int dev_t;
typedef unsigned short mode_t;
typedef unsigned clockid_t;
#define _POSIX_THREADS 200112L
#endif

//// sys/select.h
#if __target_darwin
struct timeval { long tv_sec; int tv_usec; };
typedef struct fd_set { int fds_bits[32]; } fd_set;
typedef unsigned sigset_t;
#define FD_SETSIZE 1024
#elif __target_linux
struct timeval { long tv_sec, tv_usec; };
typedef struct fd_set { long fds_bits[16]; } fd_set;
typedef struct { unsigned long val[16]; } sigset_t;
#define FD_SETSIZE 1024
#else
struct timeval { long tv_sec, tv_usec; };
typedef struct fd_set { unsigned fd_count; unsigned long long fd_array[64]; } fd_set;
#define FD_SETSIZE 64
#endif
struct timespec { __INT64_TYPE__ tv_sec; long tv_nsec; };

//// time.h sys/time.h sys/timeb.h sys/times.h utime.h
#include <sys/types.h>
#include <sys/select.h>
struct tm {
	int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst;
#if !__target_windows
	long tm_gmtoff;
	const char *tm_zone;
#endif
};

//// pthread.h semaphore.h sched.h
#include <time.h>
#if __target_linux
typedef unsigned long pthread_t;
typedef unsigned pthread_key_t;
typedef int pthread_once_t;
#if __target_amd64
typedef struct { long opaque[5]; } pthread_mutex_t;
typedef struct { long opaque[7]; } pthread_attr_t;
#else
typedef struct { long opaque[6]; } pthread_mutex_t;
typedef struct { long opaque[8]; } pthread_attr_t;
#endif
typedef struct { long opaque[6]; } pthread_cond_t;
typedef struct { long opaque[7]; } pthread_rwlock_t;
typedef struct { long opaque[4]; } pthread_barrier_t;
typedef struct { long opaque[4]; } sem_t;
typedef struct { long opaque[16]; } cpu_set_t;
#define PTHREAD_BARRIER_SERIAL_THREAD (-1)
#elif __target_darwin
typedef struct __pthread *pthread_t;
typedef unsigned long pthread_key_t;
typedef struct { long opaque[2]; } pthread_once_t;
typedef struct { long opaque[8]; } pthread_mutex_t;
typedef struct { long opaque[8]; } pthread_attr_t;
typedef struct { long opaque[6]; } pthread_cond_t;
typedef struct { long opaque[25]; } pthread_rwlock_t;
typedef int sem_t;
#else
typedef struct __pthread_t __unknown pthread_t, pthread_key_t, pthread_once_t, pthread_mutex_t, pthread_attr_t,
	pthread_cond_t, pthread_rwlock_t, sem_t;
#endif

//// signal.h sys/signal.h
#include <time.h>
typedef int sig_atomic_t;
typedef struct __siginfo_t __unknown siginfo_t;
struct sigaction __unknown;

//// setjmp.h
typedef struct __jmp_buf __unknown jmp_buf[1], sigjmp_buf[1];

//// locale.h xlocale.h
#include <stddef.h>
typedef struct __locale *locale_t;

//// iconv.h
#include <stddef.h>
typedef void *iconv_t;

//// sys/stat.h
#include <time.h>
struct stat __unknown;

//// dirent.h
#include <sys/types.h>
typedef struct __DIR DIR;
struct dirent __unknown;

//// termios.h
#include <sys/types.h>
struct termios __unknown;

//// sys/resource.h
#include <time.h>
struct rusage __unknown;

//// sys/statvfs.h
#include <sys/types.h>
struct statvfs __unknown;

//// sys/uio.h
#include <sys/types.h>
struct iovec { void *iov_base; size_t iov_len; };

//// poll.h sys/poll.h
struct pollfd { int fd; short events, revents; };

//// sys/socket.h netinet/in.h netinet/tcp.h arpa/inet.h netdb.h net/if.h sys/un.h
#include <time.h>
#if __target_windows
typedef int socklen_t;
#else
#include <sys/uio.h>
typedef unsigned socklen_t;
typedef uint16_t in_port_t;
typedef uint32_t in_addr_t;
#endif
#if __target_darwin
typedef uint8_t sa_family_t;
#define __family(prefix) uint8_t prefix##_len; sa_family_t prefix##_family
#else
typedef uint16_t sa_family_t;
#define __family(prefix) sa_family_t prefix##_family
#endif
#define NI_MAXHOST 1025
#define NI_MAXSERV 32
struct in_addr { uint32_t s_addr; };
#if __target_windows
struct in6_addr { _Alignas(2) uint8_t s6_addr[16]; };
#else
struct in6_addr { _Alignas(4) uint8_t s6_addr[16]; };
#endif
struct sockaddr { __family(sa); char sa_data[14]; };
struct sockaddr_in { __family(sin); uint16_t sin_port; struct in_addr sin_addr; uint8_t sin_zero[8]; };
struct sockaddr_in6 {
	__family(sin6); uint16_t sin6_port; uint32_t sin6_flowinfo; struct in6_addr sin6_addr; uint32_t sin6_scope_id;
};
struct sockaddr_storage { __family(ss); char padding[118]; int64_t align; };
struct addrinfo __unknown;
struct hostent __unknown;
struct msghdr __unknown;
struct sockaddr_un __unknown;

//// linux/types.h asm/types.h
typedef signed char __s8;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef unsigned char __u8;
typedef unsigned short __u16, __le16, __be16;
typedef unsigned __u32, __le32, __be32;
typedef unsigned long long __u64, __le64, __be64;
typedef long __kernel_long_t, __kernel_ssize_t, __kernel_off_t;
typedef unsigned long __kernel_ulong_t, __kernel_size_t;
typedef long long __kernel_loff_t, __kernel_time64_t;
typedef int __kernel_pid_t;
#define __aligned_u64 __u64
#define __bitwise

//// stdatomic.h
#include <stddef.h>
#include <stdint.h>
typedef _Bool atomic_bool;
typedef int atomic_int;
typedef unsigned atomic_uint, memory_order;
typedef long atomic_long;
typedef unsigned long atomic_ulong;
typedef long long atomic_llong;
typedef unsigned long long atomic_ullong;
typedef size_t atomic_size_t;
typedef uintptr_t atomic_uintptr_t;
typedef struct __atomic_flag __unknown atomic_flag;

//// immintrin.h x86intrin.h intrin.h mmintrin.h xmmintrin.h emmintrin.h pmmintrin.h tmmintrin.h smmintrin.h nmmintrin.h
typedef struct __vector __unknown __m64, __m128, __m128d, __m128i, __m256, __m256d, __m256i, __m512, __m512d, __m512i;

//// arm_neon.h
#include <stdint.h>
#define __vectors(kind, short, long) kind##x##short##_t, kind##x##long##_t, __tuples(kind##x##short), __tuples(kind##x##long)
#define __tuples(vector) vector##x2_t, vector##x3_t, vector##x4_t
typedef struct __neon_vector __unknown
	__vectors(int8, 8, 16), __vectors(int16, 4, 8), __vectors(int32, 2, 4), __vectors(int64, 1, 2),
	__vectors(uint8, 8, 16), __vectors(uint16, 4, 8), __vectors(uint32, 2, 4), __vectors(uint64, 1, 2),
	__vectors(poly8, 8, 16), __vectors(poly16, 4, 8), __vectors(poly64, 1, 2),
	__vectors(float16, 4, 8), __vectors(float32, 2, 4), __vectors(float64, 1, 2);
typedef float float32_t;
typedef double float64_t;

//// windows.h windef.h winnt.h minwindef.h basetsd.h winbase.h wtypes.h guiddef.h unknwn.h objbase.h
#include <stdarg.h>
#include <string.h>
#include <sal.h>
#define _WINDOWS_
#define _INC_WINDOWS
#define WINAPI
#define WINAPIV
#define APIENTRY
#define CALLBACK
#define NTAPI
#define PASCAL
#define STDMETHODCALLTYPE
#define WINBASEAPI
#define WINGDIAPI
#define FAR
#define NEAR
#define CONST const
#define VOID void
#define MAX_PATH 260
#define FALSE 0
#define TRUE 1
#define INVALID_HANDLE_VALUE ((HANDLE)-1)
#define DECLARE_HANDLE(name) typedef struct name##__ *name
typedef char CHAR, *PCHAR, *PSTR, *LPSTR;
typedef const char *PCSTR, *LPCSTR;
typedef wchar_t WCHAR, *PWCHAR, *PWSTR, *LPWSTR;
typedef const wchar_t *PCWSTR, *LPCWSTR;
typedef signed char INT8;
typedef unsigned char BYTE, UCHAR, BOOLEAN, UINT8, *PBYTE, *LPBYTE, *PUCHAR;
typedef short SHORT, INT16;
typedef unsigned short WORD, USHORT, UINT16, *PWORD, *LPWORD, *PUSHORT;
typedef int BOOL, INT, INT32, *PBOOL, *LPBOOL, *PINT, *LPINT;
typedef unsigned UINT, UINT32, *PUINT;
#if __target_windows
typedef long LONG, HRESULT;
typedef unsigned long DWORD, ULONG;
#else
typedef int LONG, HRESULT;
typedef unsigned DWORD, ULONG;
#endif
typedef LONG *PLONG, *LPLONG;
typedef DWORD *PDWORD, *LPDWORD, *PULONG;
typedef long long LONGLONG, LONG64, INT64, INT_PTR, LONG_PTR, SSIZE_T, LPARAM, LRESULT;
typedef unsigned long long ULONGLONG, ULONG64, UINT64, DWORD64, UINT_PTR, ULONG_PTR, DWORD_PTR, SIZE_T, WPARAM;
typedef float FLOAT;
typedef void *PVOID, *LPVOID, *HANDLE;
typedef const void *LPCVOID;
typedef HANDLE *PHANDLE, *LPHANDLE;
DECLARE_HANDLE(HWND);
DECLARE_HANDLE(HDC);
DECLARE_HANDLE(HGLRC);
DECLARE_HANDLE(HKEY);
DECLARE_HANDLE(HICON);
DECLARE_HANDLE(HBITMAP);
DECLARE_HANDLE(HMONITOR);
DECLARE_HANDLE(HINSTANCE);
typedef HINSTANCE HMODULE;
typedef struct _GUID { DWORD Data1; WORD Data2, Data3; BYTE Data4[8]; } GUID, IID, *LPGUID;
typedef struct _LUID { DWORD LowPart; LONG HighPart; } LUID;
typedef struct _FILETIME { DWORD dwLowDateTime, dwHighDateTime; } FILETIME;
typedef struct tagRECT { LONG left, top, right, bottom; } RECT;
typedef struct tagPOINT { LONG x, y; } POINT;
typedef union _LARGE_INTEGER { struct { DWORD LowPart; LONG HighPart; }; LONGLONG QuadPart; } LARGE_INTEGER;
typedef struct _OVERLAPPED {
	ULONG_PTR Internal, InternalHigh; DWORD Offset, OffsetHigh; HANDLE hEvent;
} OVERLAPPED, *LPOVERLAPPED;
typedef struct _SECURITY_ATTRIBUTES {
	DWORD nLength; LPVOID lpSecurityDescriptor; BOOL bInheritHandle;
} SECURITY_ATTRIBUTES, *LPSECURITY_ATTRIBUTES;
typedef struct _RTL_CRITICAL_SECTION { ULONG_PTR opaque[5]; } CRITICAL_SECTION;
typedef struct _RTL_SRWLOCK { PVOID Ptr; } SRWLOCK;
typedef struct _RTL_CONDITION_VARIABLE { PVOID Ptr; } CONDITION_VARIABLE;
#define RTL_CONDITION_VARIABLE_INIT {0}
typedef struct _COORD { SHORT X, Y; } COORD;
typedef struct _SYSTEMTIME { WORD wYear, wMonth, wDayOfWeek, wDay, wHour, wMinute, wSecond, wMilliseconds; } SYSTEMTIME;
typedef struct _INPUT_RECORD { WORD EventType; DWORD Event[4]; } INPUT_RECORD;
typedef struct _WIN32_FIND_DATAW {
	DWORD dwFileAttributes; FILETIME ftCreationTime, ftLastAccessTime, ftLastWriteTime;
	DWORD nFileSizeHigh, nFileSizeLow, dwReserved0, dwReserved1; WCHAR cFileName[MAX_PATH], cAlternateFileName[14];
} WIN32_FIND_DATAW;
typedef struct _BY_HANDLE_FILE_INFORMATION {
	DWORD dwFileAttributes; FILETIME ftCreationTime, ftLastAccessTime, ftLastWriteTime;
	DWORD dwVolumeSerialNumber, nFileSizeHigh, nFileSizeLow, nNumberOfLinks, nFileIndexHigh, nFileIndexLow;
} BY_HANDLE_FILE_INFORMATION;
typedef struct IUnknown IUnknown;

//// winsock.h winsock2.h ws2tcpip.h
#include <windows.h>
#include <sys/socket.h>
#define _WINSOCKAPI_
#define _WINSOCK2API_
#define WSAAPI
#define INVALID_SOCKET ((SOCKET)~0)
typedef UINT_PTR SOCKET;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned u_int;
typedef unsigned long u_long;
typedef struct sockaddr SOCKADDR, *PSOCKADDR, *LPSOCKADDR;
typedef struct _WSABUF { ULONG len; CHAR *buf; } WSABUF, *LPWSABUF;
typedef OVERLAPPED WSAOVERLAPPED, *LPWSAOVERLAPPED;
typedef void (*LPWSAOVERLAPPED_COMPLETION_ROUTINE)(DWORD error, DWORD bytes, LPWSAOVERLAPPED overlapped, DWORD flags);

//// mswsock.h
#include <winsock2.h>
#define WSAID_ACCEPTEX {0xb5367df1, 0xcbac, 0x11cf, {0x95, 0xca, 0x00, 0x80, 0x5f, 0x48, 0xa1, 0x92}}
typedef BOOL (*LPFN_ACCEPTEX)(SOCKET, SOCKET, PVOID, DWORD, DWORD, DWORD, LPDWORD, LPOVERLAPPED);
typedef BOOL (*LPFN_CONNECTEX)(SOCKET, const struct sockaddr *, int, PVOID, DWORD, LPDWORD, LPOVERLAPPED);

//// sal.h specstrings.h
#define _In_
#define _In_z_
#define _In_opt_
#define _In_opt_z_
#define _In_reads_(x)
#define _In_reads_opt_(x)
#define _In_reads_bytes_(x)
#define _In_reads_bytes_opt_(x)
#define _Inout_
#define _Inout_opt_
#define _Inout_updates_(x)
#define _Inout_updates_all_(x)
#define _Inout_updates_bytes_(x)
#define _Out_
#define _Out_opt_
#define _Out_writes_(x)
#define _Out_writes_opt_(x)
#define _Out_writes_all_(x)
#define _Out_writes_bytes_(x)
#define _Out_writes_bytes_opt_(x)
#define _Out_writes_bytes_all_(x)
#define _Outptr_
#define _Outptr_opt_
#define _Outptr_result_maybenull_
#define _Outptr_result_maybenull_z_
#define _Outptr_result_buffer_(x)
#define _Outptr_result_buffer_maybenull_(x)
#define _Ret_maybenull_
#define _Ret_notnull_
#define _Frees_ptr_opt_
#define _Check_return_
#define _Must_inspect_result_
#define _Printf_format_string_
#define _Success_(x)
#define _Return_type_success_(x)

//// TargetConditionals.h Availability.h AvailabilityMacros.h
#if __target_darwin
#define TARGET_OS_MAC 1
#define TARGET_OS_OSX 1
#define TARGET_OS_IPHONE 0
#define TARGET_OS_IOS 0
#define TARGET_OS_TV 0
#define TARGET_OS_WATCH 0
#define TARGET_OS_MACCATALYST 0
#define TARGET_IPHONE_SIMULATOR 0
#define TARGET_OS_SIMULATOR 0
#define TARGET_RT_LITTLE_ENDIAN 1
#define TARGET_RT_64_BIT 1
#define MAC_OS_X_VERSION_MIN_REQUIRED 120000
#define MAC_OS_X_VERSION_MAX_ALLOWED 120000
#define __MAC_OS_X_VERSION_MIN_REQUIRED 120000
#endif

//// mach/mach.h mach/task.h mach/semaphore.h mach/mach_time.h
typedef unsigned mach_port_t, semaphore_t;

//// sys/param.h
#include <limits.h>
#include <sys/types.h>
#define MAXPATHLEN PATH_MAX

//// errno.h sys/errno.h
// Headers such as zmq.h make up a number for any of these that is missing.
#include <features.h>
#define EPERM 1
#define ENOENT 2
#define ESRCH 3
#define EINTR 4
#define EIO 5
#define ENXIO 6
#define E2BIG 7
#define ENOEXEC 8
#define EBADF 9
#define ECHILD 10
#define EAGAIN __by_system(11, 35, 11)
#define EWOULDBLOCK __by_system(11, 35, 140)
#define ENOMEM 12
#define EACCES 13
#define EFAULT 14
#define EBUSY 16
#define EEXIST 17
#define EXDEV 18
#define ENODEV 19
#define ENOTDIR 20
#define EISDIR 21
#define EINVAL 22
#define ENFILE 23
#define EMFILE 24
#define ENOTTY 25
#define ETXTBSY __by_system(26, 26, 139)
#define EFBIG 27
#define ENOSPC 28
#define ESPIPE 29
#define EROFS 30
#define EMLINK 31
#define EPIPE 32
#define EDOM 33
#define ERANGE 34
#define EDEADLK __by_system(35, 11, 36)
#define ENAMETOOLONG __by_system(36, 63, 38)
#define ENOLCK __by_system(37, 77, 39)
#define ENOSYS __by_system(38, 78, 40)
#define ENOTEMPTY __by_system(39, 66, 41)
#define ELOOP __by_system(40, 62, 114)
#define ENOMSG __by_system(42, 91, 122)
#define EIDRM __by_system(43, 90, 111)
#define ENOSTR __by_system(60, 99, 125)
#define ENODATA __by_system(61, 96, 120)
#define ETIME __by_system(62, 101, 137)
#define ENOSR __by_system(63, 98, 124)
#define ENOLINK __by_system(67, 97, 121)
#define EPROTO __by_system(71, 100, 134)
#define EBADMSG __by_system(74, 94, 104)
#define EOVERFLOW __by_system(75, 84, 132)
#define EILSEQ __by_system(84, 92, 42)
#define ENOTSOCK __by_system(88, 38, 128)
#define EDESTADDRREQ __by_system(89, 39, 109)
#define EMSGSIZE __by_system(90, 40, 115)
#define EPROTOTYPE __by_system(91, 41, 136)
#define ENOPROTOOPT __by_system(92, 42, 123)
#define EPROTONOSUPPORT __by_system(93, 43, 135)
#define EOPNOTSUPP __by_system(95, 102, 130)
#define EAFNOSUPPORT __by_system(97, 47, 102)
#define EADDRINUSE __by_system(98, 48, 100)
#define EADDRNOTAVAIL __by_system(99, 49, 101)
#define ENETDOWN __by_system(100, 50, 116)
#define ENETUNREACH __by_system(101, 51, 118)
#define ENETRESET __by_system(102, 52, 117)
#define ECONNABORTED __by_system(103, 53, 106)
#define ECONNRESET __by_system(104, 54, 108)
#define ENOBUFS __by_system(105, 55, 119)
#define EISCONN __by_system(106, 56, 113)
#define ENOTCONN __by_system(107, 57, 126)
#define ETIMEDOUT __by_system(110, 60, 138)
#define ECONNREFUSED __by_system(111, 61, 107)
#define EHOSTUNREACH __by_system(113, 65, 110)
#define EALREADY __by_system(114, 37, 103)
#define EINPROGRESS __by_system(115, 36, 112)
#define ECANCELED __by_system(125, 89, 105)
#define EOWNERDEAD __by_system(130, 105, 133)
#define ENOTRECOVERABLE __by_system(131, 104, 127)
#define ENOTSUP __by_system(95, 45, 129)
#if !__target_windows
#define ENOTBLK __by_system(15, 15, none)
#define EREMOTE __by_system(66, 71, none)
#define EMULTIHOP __by_system(72, 95, none)
#define EUSERS __by_system(87, 68, none)
#define ESOCKTNOSUPPORT __by_system(94, 44, none)
#define EPFNOSUPPORT __by_system(96, 46, none)
#define ESHUTDOWN __by_system(108, 58, none)
#define ETOOMANYREFS __by_system(109, 59, none)
#define EHOSTDOWN __by_system(112, 64, none)
#define ESTALE __by_system(116, 70, none)
#define EDQUOT __by_system(122, 69, none)
#endif
#if __target_linux
#define EUNATCH 49
#define ENONET 64
#define EREMOTEIO 121
#elif __target_darwin
#define EFTYPE 79
#endif

//// fcntl.h sys/fcntl.h
#include <sys/stat.h>
#define O_RDONLY 0
#define O_WRONLY 1
#define O_RDWR 2
#define O_ACCMODE 3
#define O_APPEND __by_system(0x400, 8, 8)
#define O_CREAT __by_system(0x40, 0x200, 0x100)
#define O_EXCL __by_system(0x80, 0x800, 0x400)
#define O_TRUNC __by_system(0x200, 0x400, 0x200)
#if __target_windows
#define O_TEXT 0x4000
#define O_BINARY 0x8000
#define O_RANDOM 0x10
#define O_SEQUENTIAL 0x20
#define O_TEMPORARY 0x40
#define O_NOINHERIT 0x80
#define _O_RDONLY O_RDONLY
#define _O_WRONLY O_WRONLY
#define _O_RDWR O_RDWR
#define _O_APPEND O_APPEND
#define _O_CREAT O_CREAT
#define _O_EXCL O_EXCL
#define _O_TRUNC O_TRUNC
#define _O_TEXT O_TEXT
#define _O_BINARY O_BINARY
#define _O_RANDOM O_RANDOM
#define _O_SEQUENTIAL O_SEQUENTIAL
#define _O_TEMPORARY O_TEMPORARY
#define _O_SHORT_LIVED 0x1000
#else
#define O_NOCTTY __by_system(0x100, 0x20000, none)
#define O_NONBLOCK __by_system(0x800, 4, none)
#define O_DSYNC __by_system(0x1000, 0x400000, none)
#define O_SYNC __by_system(0x101000, 0x80, none)
#define O_ASYNC __by_system(0x2000, 0x40, none)
#define O_CLOEXEC __by_system(0x80000, 0x1000000, none)
#define O_NDELAY O_NONBLOCK
#define O_FSYNC O_SYNC
#endif
#if __target_darwin
#define O_DIRECTORY 0x100000
#define O_NOFOLLOW 0x100
#define O_SHLOCK 0x10
#define O_EXLOCK 0x20
#define O_SYMLINK 0x200000
#elif __target_linux
#define O_RSYNC O_SYNC
#if __target_amd64
#define O_DIRECTORY 0x10000
#define O_NOFOLLOW 0x20000
#define __O_DIRECT 0x4000
#else
#define O_DIRECTORY 0x4000
#define O_NOFOLLOW 0x8000
#define __O_DIRECT 0x10000
#endif
#ifdef _GNU_SOURCE
#define O_DIRECT __O_DIRECT
#define O_LARGEFILE 0
#define O_NOATIME 0x40000
#define O_PATH 0x200000
#define O_TMPFILE (0x400000 | O_DIRECTORY)
#endif
#endif

//// ctype.h iso646.h fenv.h pwd.h grp.h syslog.h libgen.h getopt.h byteswap.h
#include <features.h>

//// dlfcn.h
#include <features.h>

//// sys/mman.h
#include <sys/types.h>

//// sys/ioctl.h sys/wait.h sys/file.h sys/utsname.h winapifamily.h sdkddkver.h crtdbg.h
#include <sys/types.h>
