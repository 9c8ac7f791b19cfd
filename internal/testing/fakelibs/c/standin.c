// A stand-in for NVIDIA's libraries that computes nothing. It keeps the arguments
// of each function's last call, and can hold a call until the test lets it go.
#include <stdint.h>
#include <string.h>
#include <unistd.h>

typedef uint64_t word;

static struct call {
	const char *name;
	word args[10];
	int count;
} calls[64];

static char held_name[64];
static _Atomic int holding;

static struct call *find(const char *name) {
	struct call *c = calls;
	while (c->name && strcmp(c->name, name)) c++;
	return c;
}

static void record(struct call call) {
	struct call *last = find(call.name);
	call.count = last->count + 1;
	*last = call;
	if (strcmp(held_name, call.name)) return;
	held_name[0] = 0;
	for (holding = 1; holding;) usleep(200);
}

void standin_hold(const char *name) { strcpy(held_name, name); }
int standin_holding(void) { return holding; }
void standin_release(void) { holding = 0; }
int standin_calls(const char *name) { return find(name)->count; }
word standin_argument(const char *name, int i) { return find(name)->args[i]; }

// Words past a function's own arguments are whatever the caller's stack holds.
#define FUNCTION(name, ...) \
	int name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) { \
		record((struct call){#name, {a, b, c, d, e, f, g, h, i, j}, 0}); \
		__VA_ARGS__; \
		return 0; \
	}

// NVIDIA's own versions of these synchronise the context, which spoils a capture.
int cuCtxSynchronize(void);
#define CONTEXT_WIDE(name, ...) FUNCTION(name, cuCtxSynchronize(); __VA_ARGS__)

CONTEXT_WIDE(cublasDestroy_v2)
CONTEXT_WIDE(cufftDestroy)
CONTEXT_WIDE(cufftMakePlanMany64)
CONTEXT_WIDE(cusolverDnDestroy)
CONTEXT_WIDE(cusparseDestroy)

FUNCTION(cublasCgeam)
FUNCTION(cublasCgemm_v2)
FUNCTION(cublasCgemv_v2)
FUNCTION(cublasCreate_v2)
FUNCTION(cublasSetMathMode)
FUNCTION(cublasSetStream_v2)
FUNCTION(cublasSetWorkspace_v2)
FUNCTION(cublasSdot_v2)
FUNCTION(cublasSgeam)
FUNCTION(cublasSgemm_v2)
FUNCTION(cublasSnrm2_v2, *(float *)e = 1)
FUNCTION(cublasSscal_v2)
FUNCTION(cublasStpttr)
FUNCTION(cublasStrsm_v2)
FUNCTION(cublasStrttp)
FUNCTION(cufftCreate)
FUNCTION(cufftSetAutoAllocation)
FUNCTION(cufftSetStream)
FUNCTION(cufftXtExec)
FUNCTION(cusolverDnCreate)
FUNCTION(cusolverDnCreateParams)
FUNCTION(cusolverDnDestroyParams)
FUNCTION(cusolverDnSetStream)
FUNCTION(cusolverDnXgetrf)
FUNCTION(cusolverDnXgetrf_bufferSize)
FUNCTION(cusolverDnXgetrs)
FUNCTION(cusolverDnXpotrf)
FUNCTION(cusolverDnXpotrf_bufferSize)
FUNCTION(cusparseCreate)
FUNCTION(cusparseCreateCsr)
FUNCTION(cusparseCreateDnVec)
FUNCTION(cusparseDestroyDnVec)
FUNCTION(cusparseDestroySpMat)
FUNCTION(cusparseSetStream)
FUNCTION(cusparseSpMV)
FUNCTION(cusparseSpMV_bufferSize)
FUNCTION(nppiRGBToGray_8u_C3C1R_Ctx)
