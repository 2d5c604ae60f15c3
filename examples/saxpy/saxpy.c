// An OpenCL program that knows nothing of gpufarm: saxpy KERNEL_FILE COUNT
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void Require(int holds, const char* step) {
  if (holds) return;
  fprintf(stderr, "saxpy: cannot %s\n", step);
  exit(1);
}

static cl_kernel BuildKernel(cl_context context, const char* path) {
  static char text[65536];
  FILE* file = fopen(path, "r");
  Require(file != NULL && fread(text, 1, sizeof text - 1, file) > 0, "read the kernel's file");
  fclose(file);
  const char* source = text;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  Require(clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS, "build the kernel");
  return clCreateKernel(program, "saxpy", NULL);
}

int main(int argc, char** argv) {
  Require(argc == 3, "run without KERNEL_FILE and COUNT");
  const size_t count = strtoul(argv[2], NULL, 10);
  const size_t block = 256;
  const size_t bytes = count * sizeof(float);
  float* values = malloc(bytes);
  Require(values != NULL && count > 0 && count % block == 0, "use this COUNT: give 256, 512, ...");
  for (size_t i = 0; i < count; ++i) values[i] = (float)(i % 100);

  cl_platform_id platform;
  cl_device_id device;
  Require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
              clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS,
          "find an OpenCL device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = BuildKernel(context, argv[1]);

  const float a = 2;
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
  cl_mem y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
  clSetKernelArg(kernel, 0, sizeof a, &a);
  clSetKernelArg(kernel, 1, sizeof(cl_mem), &x);
  clSetKernelArg(kernel, 2, sizeof(cl_mem), &y);
  cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, &block, 0, NULL, NULL);
  Require(status == CL_SUCCESS, "launch the kernel");
  status = clEnqueueReadBuffer(queue, y, CL_TRUE, 0, bytes, values, 0, NULL, NULL);
  Require(status == CL_SUCCESS && values[1] == 3, "get the right result");
  free(values);
  return 0;
}
