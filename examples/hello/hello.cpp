#include <cstdio>

int main(int count, char **arguments) {
  std::printf("Hello, %s\n", count > 1 ? arguments[1] : "nobody");
}
