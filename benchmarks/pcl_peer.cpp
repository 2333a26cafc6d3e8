// The peer of clouds.py. Each function shares its batch out between the threads, and returns the seconds it took.
#include <omp.h>
#include <pcl/features/integral_image_normal.h>
#include <pcl/features/normal_3d.h>
#include <pcl/features/vfh.h>
#include <pcl/search/brute_force.h>

using Points = pcl::PointCloud<pcl::PointXYZ>;
using Normals = pcl::PointCloud<pcl::Normal>;
using Integral = pcl::IntegralImageNormalEstimation<pcl::PointXYZ, pcl::Normal>;

constexpr int VFH_SIZE = 308, NEIGHBOURS = 20;
constexpr float WINDOW = 5, DEPTH_JUMP = 0.025;

static void describe(const Points::Ptr& points, const Normals::Ptr& normals, float* histogram) {
  pcl::VFHEstimation<pcl::PointXYZ, pcl::Normal, pcl::VFHSignature308> vfh;
  // VFH searches for nothing, yet would build a k-d tree unless given another search.
  vfh.setSearchMethod(pcl::make_shared<pcl::search::BruteForce<pcl::PointXYZ>>());
  vfh.setInputCloud(points);
  vfh.setInputNormals(normals);
  pcl::PointCloud<pcl::VFHSignature308> signature;
  vfh.compute(signature);
  std::copy_n(signature[0].histogram, VFH_SIZE, histogram);
}

// The camera looks through the middle of the picture. A pixel with no depth gets NaN.
static Points::Ptr backproject(const float* depth, int side, float focal) {
  auto points = pcl::make_shared<Points>(side, side, pcl::PointXYZ(NAN, NAN, NAN));
  points->is_dense = false;
  const float middle = side / 2.0f, step = 1 / focal;
  for (int row = 0; row < side; ++row)
    for (int column = 0; column < side; ++column)
      if (const float z = depth[row * side + column]; z > 0)
        (*points)(column, row) = {(column - middle) * step * z, (row - middle) * step * z, z};
  return points;
}

static Normals normals_of(const Points::Ptr& points, bool integral) {
  Normals normals;
  if (integral) {
    Integral estimation;
    estimation.setNormalEstimationMethod(Integral::AVERAGE_3D_GRADIENT);
    estimation.setNormalSmoothingSize(WINDOW);
    estimation.setMaxDepthChangeFactor(DEPTH_JUMP);
    estimation.setInputCloud(points);
    estimation.compute(normals);
  } else {
    pcl::NormalEstimation<pcl::PointXYZ, pcl::Normal> estimation;
    estimation.setSearchMethod(pcl::make_shared<pcl::search::KdTree<pcl::PointXYZ>>(false));
    estimation.setKSearch(NEIGHBOURS);
    estimation.setInputCloud(points);
    estimation.compute(normals);
  }
  return normals;
}

// `rows` holds each point's x, y and z, and then its normal's.
extern "C" double from_clouds(const float* rows, int count, int size, float* histograms) {
  std::vector<Points::Ptr> points;
  std::vector<Normals::Ptr> normals;
  for (int cloud = 0; cloud < count; ++cloud) {
    points.emplace_back(new Points);
    normals.emplace_back(new Normals);
    for (int point = 0; point < size; ++point, rows += 6) {
      points[cloud]->emplace_back(rows[0], rows[1], rows[2]);
      normals[cloud]->emplace_back(rows[3], rows[4], rows[5]);
    }
  }
  const double began = omp_get_wtime();
#pragma omp parallel for schedule(dynamic)
  for (int cloud = 0; cloud < count; ++cloud) describe(points[cloud], normals[cloud], histograms + cloud * VFH_SIZE);
  return omp_get_wtime() - began;
}

extern "C" double from_depths(const float* depths, int count, int side, float focal, bool integral, float* histograms) {
  const double began = omp_get_wtime();
#pragma omp parallel for schedule(dynamic)
  for (int picture = 0; picture < count; ++picture) {
    const auto all_points = backproject(depths + picture * side * side, side, focal);
    const auto all_normals = normals_of(all_points, integral);
    auto points = pcl::make_shared<Points>();
    auto normals = pcl::make_shared<Normals>();
    points->reserve(side * side);
    normals->reserve(side * side);
    for (int pixel = 0; pixel < side * side; ++pixel)
      if (std::isfinite(all_normals[pixel].normal_x)) {
        points->push_back((*all_points)[pixel]);
        normals->push_back(all_normals[pixel]);
      }
    describe(points, normals, histograms + picture * VFH_SIZE);
  }
  return omp_get_wtime() - began;
}
