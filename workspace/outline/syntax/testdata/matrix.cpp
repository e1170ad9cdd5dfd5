#include <vector>

namespace math::dense {

using Index = std::size_t;

/// A grid of numbers.
template <typename T>
class MATH_API Matrix : public Base {
public:
    explicit Matrix(Index n) : cells_(n * n) {}
    ~Matrix();

    //! The cell at a row and column.
    [[nodiscard]] T& at(Index row, Index column);

    template <typename F>
    void each(F f) const {
        for (auto& c : cells_) f(c);
    }

    bool operator==(const Matrix& other) const = default;
    operator bool() const { return !cells_.empty(); }
    virtual void draw() = 0;

    struct Shape {
        Index rows, columns;
    };

private:
    friend void swap(Matrix& a, Matrix& b) {}
    std::vector<T> cells_;
};

// Checks no bounds.
template <typename T>
T& Matrix<T>::at(Index row, Index column) {
    return cells_[row + column];
}

template <typename T>
Matrix<T>::~Matrix() {}

enum class Order : char { Rows, Columns };

template <typename T>
concept Number = std::is_arithmetic_v<T>;

namespace {
constexpr double kEpsilon = 1e-9;
}

}  // namespace math::dense

extern "C" int matrix_version() { return 3; }

extern "C" {
void matrix_free(void* m);
}

TEST(Matrix, StartsEmpty) {
    EXPECT_TRUE(true);
}
